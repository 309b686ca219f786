"""The recipe's slow steps. Each fills a folder, and is skipped if that folder is there."""

import json
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

import scralign
from models.recipe import eyes, plans, sources
from models.recipe.backgrounds import clear_again, write_backgrounds
from models.recipe.face_folder import read_faces, write_faces
from models.recipe.head import Head
from models.recipe.labelling import label_photos
from models.recipe.points import PointRule
from models.recipe.relabelling import Relabeller
from models.recipe.synthesis import CHANCES, MOUTH_CHANCES, Studio, read_grey
from scralign._cli.progress import progress_bar
from scralign._whole_files import write_whole
from scralign_service.learning import Recipe, train
from scralign_service.learning.data import Dataset, Sample

_LONDON_MARKS = 189
# Each set's copies of a photo, and how often they have each change.
_SETS = {"real": (1, {}), "changed": (1.25, CHANCES), "mouths": (0.25, MOUTH_CHANCES)}
# They are the only real profiles, among many more drawn ones.
_REPEATS_OF_A_RELABELLED_FACE = 2


@dataclass(frozen=True)
class Workshop:
    photos: Path
    work: Path

    def folder(self, name: str, fill: Callable[[Path], None]) -> Path:
        if not (folder := self.work / name).exists():
            print(f"Making {folder}", flush=True)
            shutil.rmtree(unfinished := folder.with_suffix(".part"), ignore_errors=True)
            unfinished.mkdir(parents=True)
            fill(unfinished)
            unfinished.rename(folder)
        return folder

    @cached_property
    def studio(self) -> Studio:
        photos = list(sources.face_photos(self.photos))
        meshes, spreads, order = label_photos(photos, self.work / "meshes")
        london = [row for row, photo in enumerate(photos) if photo.source == sources.LONDON]
        marks = [
            np.loadtxt(photos[row].path.with_suffix(".tem"), skiprows=1, max_rows=_LONDON_MARKS)
            for row in london
        ]
        head = Head.average(meshes[london], order)
        rule = PointRule.calibrated(head, meshes[london], np.array(marks))

        def find_shut_eyes(folder: Path) -> None:
            rng = np.random.default_rng(0)
            found = eyes.find_shut_eyes(lambda row: read_grey(photos[row].path), meshes, order, rng)
            np.save(folder / "shut.npy", found)

        is_shut = np.load(self.folder("eyes", find_shut_eyes) / "shut.npy")
        meshes = eyes.with_lids_closed(meshes, is_shut, order)
        cloths = sources.cloth_photos(self.photos)
        return Studio(photos, meshes, spreads, is_shut.all(1), rule, cloths)

    def faces(self, name: str, fill: Callable[[Path], None]) -> list[Sample]:
        return list(read_faces(self.folder(name, fill), self.studio.rule.neutral))

    def teacher_faces(self, name: str, *, held_out: bool) -> list[Sample]:
        def fill(folder: Path) -> None:
            studio, rng = self.studio, np.random.default_rng([held_out, list(_SETS).index(name)])
            rows, (copies, chances) = studio.rows(held_out=held_out), _SETS[name]
            plan = [(row, frozenset[str]()) for row in rows.tolist()]
            if chances:
                plan = studio.plan(rows, round(copies * len(rows)), chances, rng)
            write_faces(lambda item, own: studio.make(item[0], item[1], own), plan, rng, folder)

        return self.faces("held-out-" * held_out + name, fill)

    def _sets(self, *names: str, held_out: bool = False) -> list[Sample]:
        return [face for name in names for face in self.teacher_faces(name, held_out=held_out)]

    def backgrounds(self) -> list[Path]:
        scenes = [*self.studio.cloths, *sources.grocery_photos(self.photos)]
        folder = self.folder(
            "backgrounds", lambda out: write_backgrounds(self.studio.photos, scenes, out)
        )
        return sorted(folder.iterdir())

    def _train(
        self, name: str, faces: list[Sample], recipe: Recipe, backgrounds: list[Path]
    ) -> Path:
        """A stopped training goes on from its checkpoints."""
        if (file := self.work / f"{name}.scrm").exists():
            return file
        held_out = self._sets("real", "changed", held_out=True)
        (checkpoints := self.work / f"{name}-checkpoints").mkdir(exist_ok=True)
        with progress_bar() as show:
            trained = train(
                Dataset(tuple(faces), 68),
                recipe,
                validation=Dataset(tuple(held_out), 68),
                backgrounds=backgrounds,
                on_progress=lambda progress: show(progress.fraction, progress.message),
                checkpoints=checkpoints,
                scratch=self.work,
            )
        file.with_suffix(".json").write_text(json.dumps(trained.report))
        write_whole(file, [trained.model])
        return file

    def first_model(self) -> Path:
        recipe = plans.first_recipe(self.studio.rule.neutral)
        return self._train(
            "first", self._sets("real", "changed")[::3], recipe, self.backgrounds()[::6]
        )

    def student_faces(self) -> list[Sample]:
        def fill(folder: Path) -> None:
            relabel = Relabeller(self.studio, scralign.Aligner(self.first_model()))
            rows = self.studio.rows(held_out=False, trusted=False).tolist()
            write_faces(relabel, rows, np.random.default_rng(2), folder)

        return self.faces("relabelled", fill)

    def cleared_backgrounds(self) -> list[Path]:
        def fill(folder: Path) -> None:
            clear_again(self.backgrounds(), scralign.Aligner(self.first_model()), folder)

        return sorted(self.folder("cleared", fill).iterdir())

    def final_model(self) -> Path:
        faces = self._sets(*_SETS) + _REPEATS_OF_A_RELABELLED_FACE * self.student_faces()
        recipe = plans.final_recipe(self.studio.rule.neutral)
        return self._train("face68", faces, recipe, self.cleared_backgrounds())

"""Ties a database to its file store.

Otherwise a wrong setting or a lost volume would start an empty service, or split its files.
"""

from sqlalchemy import select
from sqlalchemy.orm import Mapped, Session, mapped_column, sessionmaker

from scralign_service.errors import StartupError
from scralign_service.store.database import Table, lock, new_id
from scralign_service.store.storage import Storage

# In the file store from a restore's first step. Its last commits all rows, the pairing among them.
RESTORING = "restoring"

_ADVICE = "`scralign backup` and `scralign restore` move a service to other stores"


class Pairing(Table):
    __tablename__ = "pairings"

    id: Mapped[str] = mapped_column(primary_key=True, default=new_id)
    # The row comes first and the file second, so a crash between them must be told from a loss.
    has_file: Mapped[bool] = mapped_column(default=False)


def pair(sessions: sessionmaker[Session], storage: Storage) -> None:
    with sessions.begin() as session:
        lock(session, "pairing")
        pairing, stored_ids = session.scalar(select(Pairing)), storage.keys("pairing")
        if RESTORING in stored_ids:
            if pairing is None:
                raise StartupError(
                    "a restore to here has not finished; run `scralign restore` again or, to begin "
                    "an empty service, empty the data folder or the file store"
                )
            storage.delete("pairing", RESTORING)
            stored_ids.remove(RESTORING)
        if stored_ids and (pairing is None or pairing.id not in stored_ids):
            raise StartupError(
                "the stored files belong to another database, or theirs is missing; check "
                f"SCRALIGN_DATABASE_URL and the data folder. {_ADVICE}"
            )
        if pairing is None:
            session.add(pairing := Pairing())
        elif pairing.has_file:
            if stored_ids:
                return
            raise StartupError(
                "this database's files are elsewhere; every process needs the same "
                f"SCRALIGN_STORAGE_URL or, without one, the same data folder. {_ADVICE}"
            )
    storage.put("pairing", pairing.id, pairing.id.encode())
    with sessions.begin() as session:
        session.get_one(Pairing, pairing.id).has_file = True

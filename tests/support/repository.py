"""The working tree as a git repository, for package managers to fetch."""

from benchmarks.native.toolchains import ROOT, run


def publish_working_tree(folder):
    """Returns the URL of a repository whose one commit is tagged 1.0.0."""
    run("git", "init", "--bare", folder)
    git = ["git", f"--git-dir={folder}", f"--work-tree={ROOT}"]
    git += ["-c", "user.name=test", "-c", "user.email=test@example.com"]
    for step in ("add --all", "commit --no-gpg-sign -m release", "tag --no-sign 1.0.0"):
        run(*git, *step.split(), cwd=ROOT)
    return folder.as_uri()

"""Several clones of one site, with real git between them."""

import shutil
from contextlib import chdir

from bench.files import Home
from tests.support.sites import git


class Clones:
    """A bare repository, which the site in `first` has been pushed to."""

    def __init__(self, first, folder, bench):
        self.folder, self.bench = folder, bench
        self.remote = folder / "remote.git"
        git(folder, "init", "--bare", "-b", "main", self.remote)
        git(first.root, "init", "-b", "main")
        git(first.root, "remote", "add", "origin", self.remote)
        commit(first)
        git(first.root, "push", "-u", "origin", "main")

    def clone(self, name, runs_of=None):
        git(self.folder, "clone", self.remote, name)
        home = Home(self.folder / name)
        if runs_of:
            copy_runs(runs_of, home)
        return home

    def run(self, home, *arguments, status=0):
        with chdir(home.root):
            return self.bench(*arguments, status=status)

    def approve(self, home, *arguments):
        """Approve and commit."""
        result = self.run(home, "approve", *arguments, "--yes")
        commit(home)
        return result


def commit(home):
    git(home.root, "add", "-A")
    git(home.root, "commit", "--allow-empty", "-m", "Publish")


def pull(home, ok=True):
    return git(home.root, "pull", "--no-rebase", "--no-edit", ok=ok)


def take_side(home, side="ours"):
    """Settle a conflict by taking one side's version of each file."""
    for path in git(home.root, "diff", "--name-only", "-z", "--diff-filter=U").split("\0")[:-1]:
        if not git(home.root, "checkout", f"--{side}", "--", path, ok=None):
            (home.root / path).unlink(missing_ok=True)
    commit(home)


def copy_runs(source, target):
    if source.runs.exists():
        shutil.copytree(source.runs, target.runs, dirs_exist_ok=True)

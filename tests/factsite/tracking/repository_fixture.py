"""A small git repository that has documents and no site."""

import subprocess

from tests.fixtures.site import SiteFixture

FACTS = """\
track:
  version:
    kind: version
    source: {file: pyproject.toml, key: project.version}
    names: [kettle]
"""


class RepositoryFixture(SiteFixture):
    """A repository under `root`, driven through `hanria-site` and git."""

    @classmethod
    def create_repository(cls, root, files):
        repository = cls(root)
        root.mkdir(parents=True, exist_ok=True)
        repository.run_git("init", "-q")
        repository.commit_files(files)
        return repository

    @classmethod
    def create_stale_repository(cls, root):
        """Create a repository at version 1.5.0 whose README still states 1.4.2."""
        files = {
            "facts.yaml": FACTS,
            "pyproject.toml": '[project]\nversion = "1.4.2"\n',
            "README.md": "# Kettle\n\nRun `pip install kettle==1.4.2` first.\n",
        }
        repository = cls.create_repository(root, files)
        assert repository.run_command("check").exit_code == 0
        repository.commit_files({"pyproject.toml": '[project]\nversion = "1.5.0"\n'})
        return repository

    def run_git(self, *arguments):
        author = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
        subprocess.run(["git", *author, *arguments], cwd=self.root, check=True)

    def commit_files(self, files):
        for file, content in files.items():
            self.write_file(file, content)
        self.run_git("add", "-A")
        self.run_git("commit", "-q", "--allow-empty", "-m", "Change")

    def run_check(self, *arguments):
        return self.run_command("check", "--format", "json", *arguments)

    def list_reported_files(self, *arguments):
        return [finding["file"] for finding in self.run_check(*arguments).findings]

"""Git commands that reach restricted files, protected files or credentials without naming them."""

import subprocess

import pytest

from tests.fixtures.skill import SECRET
from tests.hanria.skill.hook.command_corpus import Project


def run_shell(project, script):
    set_identity_command = "git config user.name A && git config user.email a@example.com"
    with project.activate():
        result = subprocess.run(
            f"{set_identity_command} && {script}", shell=True, capture_output=True, text=True
        )
    assert result.returncode == 0, result.stderr
    return result.stdout.strip()


@pytest.fixture
def repository(tmp_path):
    project = Project(tmp_path)
    project.write_file(".git/info/exclude", "/mandate.json\n/.claude/settings.local.json\n")
    project.write_file(".claude/settings.local.json", "{}")
    run_shell(project, "git commit -qm first && git branch -M main")
    project.write_file("src/app.py", "edited\n")
    return project


def assert_decisions(project, **commands_by_decision):
    expected = {
        command.strip(): decision.removesuffix("_")
        for decision, commands in commands_by_decision.items()
        for command in commands.strip().splitlines()
    }
    assert {command: project.check_shell(command).decision for command in expected} == expected


def test_ignored_secret_escalates_only_if_the_command_can_stage_it(repository):
    assert_decisions(
        repository,
        ask="""
            git add -Af
            git stage --all --forc
            git -C src add -fA
            git add -f :/
            git add -f '*v'
            env git add -f --pathspec-from-file=README.md
            git add -Afn --no-dry-run
            echo > .gitignore; git add .; git diff --cached
            rm .gitignore.bak; mv .gitignore a.bak; git stash -u
            cd web && git init && git add . && git diff --cached
        """,
        pass_="""
            git add . && git diff --cached && git commit -m a
            git add -A && git stash
            git stash -u
            git add -fu
            git add -Afn
            git add -f src
            echo dist >> .gitignore && git add . && git commit -m a
            git show; git log -p; git diff HEAD; git status -v
        """,
    )


def test_untracked_secret_escalates_add_and_stash(repository):
    repository.write_file(".gitignore", "")
    assert_decisions(
        repository,
        ask="""
            git add .
            git add -A
            git add -N web
            git -C src add :/
            git add ':!src'
            git stash -u
            git stash push --include-untr
            git stash save -u message
        """,
        pass_="""
            git add src
            git -C src add .
            git add -u
            git add . ':!*.env*' ':!certs'
            git commit -am a
            git stash
            git stash -u -- src
        """,
    )


def test_staged_secret_escalates_commands_that_print_commit_or_remove_it(repository):
    run_shell(repository, "git add -f .env")
    object_id = run_shell(repository, "git rev-parse :.env")
    assert_decisions(
        repository,
        ask=f"""
            git diff --cached
            git -C src diff --staged
            git diff HEAD --stat -p
            git status -v
            git reset -p
            git commit -m a
            git stash
            git cat-file -p {object_id}
            git show {object_id}
        """,
        pass_="""
            git diff
            git diff --cached --stat
            git diff --cached -- src
            git status
            git restore --staged .
            git stash push src
        """,
    )


def test_secret_in_history_escalates_patches_that_contain_it(repository):
    run_shell(repository, "git add -f .env && git commit -qm add && git rm -q --cached .env")
    run_shell(repository, "git commit -qm remove && git commit -qam edit")
    assert_decisions(
        repository,
        ask="""
            git show HEAD~2
            git log -p
            git log -p -1 --grep add
            git log -p -1 --skip=1
            git log -p -1 --max-parents=1
            git diff HEAD~2 HEAD
            git diff-tree -p HEAD~2
            git reflog -p
            git grep text HEAD~2
            git checkout HEAD~2
            git revert HEAD~1
        """,
        pass_="""
            git show
            git show --stat HEAD~2
            git log --oneline
            git -c color.ui=false log
            git log -p -1
            git log -p -- src
            git diff HEAD~1
            git checkout HEAD~1
        """,
    )


def test_protected_file_escalates_commands_that_replace_it(repository):
    repository.write_file(".claude/settings.json", "{}")
    assert_decisions(repository, ask="git stash -u\ngit add . && git stash", pass_="git add .")
    run_shell(
        repository, "git switch -qc other && git add -A && git commit -qm a && git switch -q -"
    )
    run_shell(repository, "git branch same && git stash list")
    assert_decisions(
        repository,
        ask="""
            git switch other
            git checkout -
            git merge other
            git rebase other
            git cherry-pick other
            git reset --keep other
        """,
        pass_="git switch same\ngit merge same\ngit checkout -b new\ngit reset --soft other",
    )


def test_stashed_secret_escalates_show_and_pop(repository):
    run_shell(repository, "git add -f .env && git stash -q")
    assert_decisions(
        repository,
        ask="git stash show -p\ngit stash list -p\ngit stash pop\ngit show stash",
        pass_="git stash list\ngit stash show",
    )


def test_object_path_is_relative_to_the_top_level(repository):
    assert_decisions(
        repository,
        ask="git -C src show HEAD:secrets/db.txt\ncd src && git cat-file -p :0:secrets/db.txt",
        pass_="git -C src show HEAD:src/app.py",
    )


def test_query_limit_escalates(repository, monkeypatch):
    monkeypatch.setattr("hanria.skill.hook.files.git_queries._MAX_QUERIES", 1)
    assert_decisions(repository, ask="git add src; git add docs", pass_="git add src; git add src")


def test_queries_start_no_filter_and_write_no_output_file(repository):
    repository.write_file(".gitattributes", "* filter=probe\n")
    repository.write_file("src/util.py", "edit\n")  # Same size, so git has to compare the contents.
    run_shell(repository, "git config filter.probe.clean 'touch marker; cat'")
    repository.check_shell(
        "git add .; git diff --output=marker; git stash; git log -p --output marker"
    )
    assert not (repository.directory / "marker").exists()
    run_shell(repository, "git diff")
    assert (repository.directory / "marker").exists()


CONFIG_READ_COMMANDS = """
    git config --list
    git config -l --local
    git config list
    git config --get-regexp '.*'
    cat .git/config
    grep -r url .git
    head .git/conf*
"""
REMOTE_URL_READ_COMMANDS = """
    git remote -v
    git -C src remote --verbose
    git remote get-url origin
    git config remote.origin.url
    git config --get Remote.origin.URL
"""
NON_SECRET_READ_COMMANDS = (
    "git remote\ngit config user.name\ngit config --get-regexp ^user\ngit grep a\nrg a"
)


@pytest.mark.parametrize("user_info", [f"user:{SECRET}", "0a1b2c3d4e" * 4])
def test_token_in_remote_url_escalates_commands_that_print_it(repository, user_info):
    run_shell(repository, "git remote add origin https://user@git.example/a.git")
    assert_decisions(repository, pass_=CONFIG_READ_COMMANDS + REMOTE_URL_READ_COMMANDS.lstrip())
    run_shell(repository, f"git remote set-url origin https://{user_info}@git.example/a.git")
    assert_decisions(
        repository,
        ask=CONFIG_READ_COMMANDS + REMOTE_URL_READ_COMMANDS.lstrip(),
        pass_=NON_SECRET_READ_COMMANDS,
    )
    response = repository.call_tool("Read", {"file_path": ".git/config"})
    assert response.decision == "ask" and user_info not in response.text
    assert repository.call_tool("Grep", {"pattern": "a"}).decision == "pass"


def test_authorization_header_in_config_escalates_listing(repository):
    run_shell(
        repository, "git config http.extraheader 'AUTHORIZATION: basic eC1hY2Nlc3M6azlRejdMbTJY'"
    )
    assert_decisions(repository, ask=CONFIG_READ_COMMANDS, pass_="git remote -v")


@pytest.mark.parametrize("worktree", [".claude/worktrees/a", ".worktrees/a", "build/copy"])
def test_restrictions_apply_in_a_worktree(repository, worktree):
    create_and_write = f"git worktree add {worktree} && echo > {worktree}/.husky/pre-commit"
    assert_decisions(repository, block=create_and_write)
    run_shell(repository, f"git worktree add -q {worktree}")
    repository.write_file(f"{worktree}/secrets/db.txt", "text")
    assert_decisions(
        repository,
        block=f"""
            cat {worktree}/secrets/db.txt
            cd {worktree} && echo > .husky/pre-commit
        """,
        ask=f"grep -r a {worktree}\ngit -C {worktree} add .",
        pass_=f"echo > {worktree}/src/app.py\ncat {worktree}/src/secrets/a.py",
    )
    assert (
        repository.call_tool("Read", {"file_path": f"{worktree}/secrets/db.txt"}).decision
        == "block"
    )

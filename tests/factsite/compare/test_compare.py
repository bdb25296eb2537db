"""The `what-if` and `diff` commands, which compare the site with other facts or revisions."""

import json
import subprocess

import pytest

from tests.fixtures.site import read_directory

FACTS_FILE = "data/facts.yaml"
PUMP_RELEASE_ARGUMENT = "components.pump.status=released"


def run_what_if(site, *arguments):
    result = site.run_command("what-if", "--format", "json", *arguments)
    (scenario,) = json.loads(result.stdout)["worlds"]
    assert result.exit_code == (not scenario["ready"])
    return scenario


def test_what_if_lists_each_change_once_and_publishes_nothing(blank_site):
    scenario = run_what_if(blank_site)
    assert (scenario["changes"], scenario["ready"]) == (
        {"components.pump.status": "released"},
        True,
    )
    changes = {
        (*change["before"], *change["after"]): change["surfaces"]
        for change in scenario["rewordings"]
    }
    old_sentence = "The Sprout pump is in development and is not released."
    assert {"/", "/status/", "/llms.txt"} <= set(
        changes[old_sentence, "The Sprout pump is released."]
    )
    assert not blank_site.dist.exists()


def test_scenario_output_equals_build_after_same_edit(blank_site, tmp_path):
    assert blank_site.build_site().exit_code == 0  # This writes the first records to the lock.
    assert (
        blank_site.run_command(
            "what-if", PUMP_RELEASE_ARGUMENT, "--out", tmp_path / "kept"
        ).exit_code
        == 0
    )
    blank_site.edit_file(FACTS_FILE, "status: in_development", "status: released")
    assert blank_site.build_site("--strict").exit_code == 0
    assert read_directory(blank_site.dist) == read_directory(tmp_path / "kept")
    assert "No `rehearse` scenario" in blank_site.run_command("what-if").stdout


def test_passage_reviewed_only_for_current_facts_fails_scenario_but_not_build(blank_site):
    blank_site.edit_file(
        "content/status.md", "::components", "Carry the water by hand.\n\n::components"
    )
    blank_site.accept_all_passages()
    assert blank_site.build_site("--strict").exit_code == 0
    assert "Carry the water by hand." in [
        finding["text"] for finding in run_what_if(blank_site)["findings"]
    ]
    assert (
        f"`hanria-site review --if {PUMP_RELEASE_ARGUMENT}`"
        in blank_site.run_command("what-if").stdout
    )


def test_what_if_lists_added_page(blank_site):
    front_matter = "title: Buy\ndescription: Buy it.\nwhen: components.pump.status = released"
    blank_site.write_file("content/buy.md", f"---\n{front_matter}\n---\n")
    assert run_what_if(blank_site)["added"] == ["/buy/"]


@pytest.mark.parametrize(
    ("arguments", "exit_code", "expected"),
    [
        (["components.pump.status"], 2, "FACT=VALUE"),
        (["components.pmp.status=released"], 1, "Did you mean `components.pump.status`"),
        (["components.pump.status=out"], 1, "Use one of: released, in_development"),
        (
            [PUMP_RELEASE_ARGUMENT, "components.app.status=in_development"],
            1,
            "sets the pump's schedule",
        ),
    ],
)
def test_invalid_scenario_is_rejected(blank_site, arguments, exit_code, expected):
    result = blank_site.run_command("what-if", *arguments)
    assert (result.exit_code, expected in result.stdout + result.stderr) == (exit_code, True)


def test_scenario_output_in_dist_is_rejected(blank_site):
    assert blank_site.run_command("what-if", "--out", blank_site.dist).exit_code == 1
    assert not blank_site.dist.exists()


def run_git(site, *arguments):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
    subprocess.run(["git", *identity, *arguments], cwd=site.root.parent, check=True)


def test_diff_is_identical_for_revision_directory_and_url(blank_site):
    run_git(blank_site, "init", "-q")
    run_git(blank_site, "commit", "-q", "--allow-empty", "-m", "Before the site")
    run_git(blank_site, "add", ".")
    run_git(blank_site, "commit", "-q", "-m", "The site")
    assert blank_site.build_site().exit_code == 0
    assert "are the same" in blank_site.run_command("diff", "HEAD").stdout
    assert (
        "- `app.price` is new: “The app is free.”" in blank_site.run_command("diff", "HEAD~").stdout
    )
    with blank_site.serve_site("--no-reload", "--base-url", "https://example.com/sub") as url:
        blank_site.edit_file(FACTS_FILE, "price: free", "price: <b>[4](x)")
        blank_site.edit_file(FACTS_FILE, "  pump.status:", "  pump.state:")
        outputs = {
            blank_site.run_command("diff", reference, "--today", "2027-03-01").stdout.split(
                "\n", 1
            )[1]
            for reference in ("HEAD", blank_site.dist, url)
        }
        assert "HTTP 404" in blank_site.run_command("diff", f"{url}elsewhere").stdout
    assert outputs == {
        "\n### Facts\n\n"
        "- `updated`: “2027-01-04” → “2027-03-01”\n"
        "- `components.app.price`: “free” → “\\<b\\>\\[4\\](x)”\n"
        "\n### Claims\n\n"
        "- `app.price`\n"
        "  - Was: “The app is free.”\n"
        "  - Now: “The app costs \\<b\\>\\[4\\](x).”\n"
        "- `pump.status` is now called `pump.state`.\n"
    }


def test_diff_rejects_unknown_reference(blank_site):
    result = blank_site.run_command("diff", "no-such-branch")
    assert (result.exit_code, "fetch the revision first" in result.stdout) == (1, True)

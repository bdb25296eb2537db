"""HANRIA's generator extension. A site enables it with `extensions: [hanria]`."""

from collections.abc import Mapping

from factsite.extension import Extension
from factsite.render.resolve.call import RenderExtension
from hanria.resources import SOURCES_DIRECTORY
from hanria.skill import constants
from hanria.skill.constants import __version__
from hanria.website.examples import ANSWERS_DIRECTIVE, evaluate_example
from hanria.website.migrations import build_upgraded_files
from hanria.website.outputs import SKILL_URL_PATH, build_service_files, build_skill_files
lazy from hanria.website.audit_rules import PRODUCT_RULES


def _list_unpublished_facts(facts: Mapping[str, str]) -> list[str]:
    """Return the paths of the facts that the manifest omits, because they would mislead."""
    paths = []
    # An agent that finds a URL and terms of use will call it, whatever its status.
    if facts.get("components.check.status") != "released":
        paths += [f"components.check.{key}" for key in ("url", "price", "access", "front", "nostr")]
    prices = {facts.get(f"components.{name}.price", "free") for name in ("skill", "check")}
    if prices != {"free"} or facts.get("components.payment.status") == "released":
        paths.append("product.accounts")
    return [path for path in paths if path in facts]


EXTENSION: RenderExtension = Extension(
    rules=lambda: PRODUCT_RULES,
    sources=SOURCES_DIRECTORY,
    upgrade=build_upgraded_files,
    manifest_name="hanria",
    unpublished=_list_unpublished_facts,
    outputs=(build_skill_files, build_service_files),
    directives={"answers": ANSWERS_DIRECTIVE},
    code_filters=(evaluate_example,),
    portable_pages=(SKILL_URL_PATH,),
    facts={
        "code": {
            "version": __version__,
            "python": constants.MIN_PYTHON_VERSION,
            "mandate_version": constants.MANDATE_VERSION,
            "action_version": constants.ACTION_VERSION,
            "kinds": list(constants.KINDS),
            "exit_codes": dict(constants.EXIT_CODES),
            "max_bytes": constants.MAX_BYTES,
            "max_depth": constants.MAX_DEPTH,
        }
    },
)

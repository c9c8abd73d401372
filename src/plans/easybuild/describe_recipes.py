"""A hooks file for `eb`, which describes some recipes and all that they need, and builds nothing.

As a hook it runs under the site's own Python, wrapper and configuration. It reads question.json
from its own folder, and writes answer.json there.
"""
import contextlib
import hashlib
import json
import os
import sys

from easybuild.framework.easyconfig import easyconfig
from easybuild.framework.easyconfig.tools import det_easyconfig_paths
from easybuild.tools import hooks
from easybuild.tools.build_log import EasyBuildError
from easybuild.tools.config import build_option, update_build_option
from easybuild.tools.filetools import locate_files
from easybuild.tools.module_naming_scheme.utilities import det_full_ec_version
from easybuild.tools.options import parse_options
from easybuild.tools.toolchain.utilities import search_toolchain

FOLDER = os.path.dirname(__file__)

modules = {}
pending = []


def start_hook():
    with open(os.path.join(FOLDER, "question.json"), encoding="utf-8") as file:
        question = json.load(file)

    # This file has taken the place of the site's hooks, which may change a recipe's dependencies.
    arguments = [argument for argument in sys.argv[1:] if __file__ not in argument]
    site = parse_options(arguments, with_include=False).options
    update_build_option("hooks", site.hooks)
    hooks.run_hook(hooks.START, hooks.load_hooks(site.hooks))

    paths = locate(question["recipes"], question["folders"] + build_option("robot_path"))
    recipes = [attempt(describe, path, None) for path in paths]
    for need in pending:
        if need["full_mod_name"] not in modules:
            modules.setdefault(need["full_mod_name"], {**identity(need), **describe_need(need)})

    answer = {
        "robot_paths": question["folders"] + list(site.robot_paths),
        "filter_deps": site.filter_deps or [],
        "recipes": recipes,
        "modules": modules,
    }
    with open(os.path.join(FOLDER, "answer.json"), "w", encoding="utf-8") as file:
        json.dump(answer, file)
    sys.exit(0)


def locate(recipes, robot_path):
    """Each recipe's path. One that is missing keeps its name, so that it hides no other's fault."""
    # With nowhere to search, this only downloads what --from-commit or --from-pr names.
    update_build_option("filter_ecs", None)
    update_build_option("robot_path", [])
    paths = det_easyconfig_paths(recipes)
    update_build_option("robot_path", robot_path)
    ignored = list(build_option("ignore_dirs"))
    if not build_option("consider_archived_easyconfigs"):
        ignored.append(easyconfig.EASYCONFIGS_ARCHIVE_DIR)
    with contextlib.suppress(EasyBuildError):
        locate_files(paths, robot_path, ignore_subdirs=ignored)
    return paths


def describe(path, hidden):
    if path is None or not os.path.isfile(path):
        return {"error": "EasyBuild finds no such recipe"}
    # Validation asks for the system's packages, which only the host that builds must have.
    (recipe,) = easyconfig.process_easyconfig(os.path.abspath(path), validate=False, hidden=hidden)
    needs = [need for need in recipe["dependencies"] if not need.get("external_module")]
    with open(path, "rb") as file:
        described = {
            "file": recipe["spec"],
            "sha256": hashlib.sha256(file.read()).hexdigest(),
            "needs": [need["full_mod_name"] for need in needs],
        }
    modules.setdefault(recipe["full_mod_name"], {**identity(recipe["ec"]), **described})
    pending.extend(needs)
    return {"module": recipe["full_mod_name"]}


def describe_need(need):
    """Adds the module to those described, or else the result says why it is not there.

    A toolchain without a recipe is taken to be the site's own, as from a vendor or a shared stack.
    """
    path = easyconfig.robot_find_easyconfig(need["name"], det_full_ec_version(need))
    if path is None and search_toolchain(need["name"])[0] is not None:
        return {"provided": True}
    result = attempt(describe, path, need.get("hidden", False))
    return result if "error" in result else {"error": "%s builds %s" % (path, result["module"])}


def identity(recipe):
    return {"name": recipe["name"], "version": det_full_ec_version(recipe)}


def attempt(work, *arguments):
    """A recipe is a program, and may raise anything."""
    try:
        return work(*arguments)
    except Exception as error:
        return {"error": getattr(error, "msg", None) or str(error)}

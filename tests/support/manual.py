"""Reading the commands and manifests out of the docs, and running them."""

import os
import re
import shlex
import textwrap
from pathlib import Path
from typing import Any

import yaml

from devtools.cluster.kube import Kube
from devtools.cluster.places import ROOT
from devtools.cluster.shell import run

RUNBOOKS = "docs/runbooks.md"


def sections(page: str) -> dict[str, str]:
    """The text under each second-level heading, in the page's order."""
    return dict(re.findall(r"^## ([^\n]+)\n(.*?)(?=^## |\Z)", text(page), re.DOTALL | re.MULTILINE))


def text(page: str, section: str | None = None) -> str:
    """A page, named by its path in the repository, or one section of it."""
    return sections(page)[section] if section else (ROOT / page).read_text()


def blocks(page: str, language: str, section: str | None = None) -> list[str]:
    """The code blocks in that language. One that is inside a list item loses its indent."""
    found = re.findall(rf"^ *```{language}\n(.*?)^ *```", text(page, section), re.DOTALL | re.MULTILINE)
    return [textwrap.dedent(block) for block in found]


def yaml_blocks(page: str) -> list[Any]:
    return [yaml.safe_load(block) for block in blocks(page, "yaml")]


def commands(page: str, section: str | None = None) -> list[str]:
    """The commands of the console blocks, each on one line."""
    joined = re.sub(r"\\\n *", "", "".join(blocks(page, "console", section)))
    return re.findall(r"^\$ (.*)", joined, re.MULTILINE)


def kubectl_arguments(page: str, section: str | None = None) -> list[list[str]]:
    """The arguments of each of those commands that runs kubectl."""
    return [shlex.split(command)[1:] for command in commands(page, section) if command.startswith("kubectl ")]


def environment(kube: Kube, directory: Path) -> dict[str, str]:
    """For commands that name no namespace, and so go by their context's."""
    config = yaml.safe_load(kube.kubeconfig.read_text())
    config["contexts"][0]["context"]["namespace"] = kube.namespace
    (directory / "config").write_text(yaml.safe_dump(config))
    return os.environ | {"KUBECONFIG": str(directory / "config"), "KUBECACHEDIR": str(kube.kubeconfig.parent / "cache")}


def shell(command: str, kube: Kube, directory: Path) -> str:
    return run("bash", "-eo", "pipefail", "-c", command, env=environment(kube, directory), cwd=ROOT).stdout

"""Reading the commands and manifests out of the docs, and running them."""

import os
import re
from pathlib import Path

import yaml

from devtools.cluster.kube import Kube
from devtools.cluster.places import ROOT
from devtools.cluster.shell import run


def blocks(page: str, language: str) -> list[str]:
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(), re.DOTALL | re.MULTILINE)


def commands(page: str) -> list[str]:
    """Those of its console blocks, each on one line."""
    text = re.sub(r"\\\n *", "", "".join(blocks(page, "console")))
    return re.findall(r"^\$ (.*)", text, re.MULTILINE)


def environment(kube: Kube, directory: Path) -> dict[str, str]:
    """For commands that name no namespace, and so go by their context's."""
    config = yaml.safe_load(kube.kubeconfig.read_text())
    config["contexts"][0]["context"]["namespace"] = kube.namespace
    (directory / "config").write_text(yaml.safe_dump(config))
    return os.environ | {"KUBECONFIG": str(directory / "config"), "KUBECACHEDIR": str(kube.kubeconfig.parent / "cache")}


def shell(command: str, kube: Kube, directory: Path) -> str:
    return run("bash", "-eo", "pipefail", "-c", command, env=environment(kube, directory), cwd=ROOT).stdout

"""The handoff, as the workload is shown it."""

import contextlib
import json

from runreceipt_client._run import UNKNOWN_HANDOFF
from runreceipt_sidecar.errors import Json
from runreceipt_sidecar.store import Store, replace_file


class HandoffFile:
    def __init__(self, store: Store, path: str, pod_directory: str) -> None:
        self._store = store
        self._path = path
        # A Job that was resumed by hand while the operator was away has no handoff.
        self._at_resume = dict(UNKNOWN_HANDOFF)
        with contextlib.suppress(OSError), open(f"{pod_directory}/job") as file:
            self._at_resume["runId"] = file.read() or None
        with contextlib.suppress(OSError, ValueError, TypeError), open(f"{pod_directory}/handoff", "rb") as file:
            self._at_resume |= json.load(file)
        self.fresh = False

    def publish(self) -> Json:
        """Write the file, and return what it says."""
        with self._store.view() as state:
            handoff = {**self._at_resume, **(state.handoff or {}), "fresh": self.fresh}
            # A script then has one place to look, whether its lock came before the start or on request.
            handoff["mustReread"] = handoff["mustReread"] or state.grant_must_reread
            if state.grant:
                handoff["fencingToken"] = state.grant["fencingToken"]
            replace_file(self._path, json.dumps(handoff, ensure_ascii=False, indent=2).encode() + b"\n")
        return handoff

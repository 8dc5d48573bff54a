"""Runs in a guarded pod: times side effects against bare creates, then reads the sidecar's memory."""

import http.client
import json
import os
import ssl
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")
ROUNDS = 200


def call(
    connection: http.client.HTTPConnection, method: str, path: str, body: object = None, **headers: str
) -> tuple[Any, float]:
    began = time.perf_counter()
    connection.request(
        method, path, json.dumps(body) if body else None, {"Content-Type": "application/json", **headers}
    )
    response = connection.getresponse()
    answer = response.read()
    took = time.perf_counter() - began
    assert response.status < 300, answer
    return json.loads(answer), took


def resident(status: str) -> float:
    return int(status.partition("VmHWM:")[2].split()[0]) / 1024


def main() -> None:
    sidecar = http.client.HTTPConnection(os.environ["RUNRECEIPT_URL"].removeprefix("http://"))
    trust = ssl.create_default_context(cafile=ACCOUNT / "ca.crt")
    api = http.client.HTTPSConnection(os.environ["KUBERNETES_SERVICE_HOST"], context=trust)
    bearer = {"Authorization": f"Bearer {(ACCOUNT / 'token').read_text()}"}
    effects = f"/apis/runreceipt.dev/v1alpha1/namespaces/{(ACCOUNT / 'namespace').read_text()}/sideeffects"

    begins, creates, model = [], [], None
    for number in range(ROUNDS):
        begins.append(call(sidecar, "POST", "/v1/effects", {"key": f"key-{number}"})[1])
        model = model or call(api, "GET", effects, **bearer)[0]["items"][0]
        call(sidecar, "POST", "/v1/effects/commit", {"key": f"key-{number}"})
        time.sleep(0.02)
        creates.append(call(api, "POST", effects, model | {"metadata": {"name": f"bare-{number}"}}, **bearer)[1])
        time.sleep(0.02)

    (process,) = (p for p in Path("/proc").glob("[0-9]*") if (p / "cmdline").read_bytes().endswith(b"-sidecar\0"))
    bare = subprocess.check_output([sys.executable, "-c", "print(open('/proc/self/status').read())"], text=True)
    found = {
        "rounds": ROUNDS,
        "begin": statistics.median(begins),
        "create": statistics.median(creates),
        "sidecar": resident((process / "status").read_text()),
        "python": resident(bare),
    }
    print(json.dumps(found))


if __name__ == "__main__":
    main()

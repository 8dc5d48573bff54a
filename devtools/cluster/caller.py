"""Calling the operator as a guarded pod's sidecar does."""

import json
import ssl
from typing import Self

import urllib3

from devtools.cluster.kube import Kube, Object


def token_for(kube: Kube, pod: Object, audience: str = "runreceipt.dev", *, bound: bool = True) -> str:
    meta = pod["metadata"]
    reference = {"apiVersion": "v1", "kind": "Pod", "name": meta["name"], "uid": meta["uid"]}
    asked = {"spec": {"audiences": [audience], **({"boundObjectRef": reference} if bound else {})}}
    token: str = kube.request("POST", kube.path("sa", "default", meta["namespace"], "token"), asked)["status"]["token"]
    return token


class Caller:
    """It has the address and the fingerprint that were injected into the pod, and by default the pod's own token."""

    def __init__(self, kube: Kube, pod: Object, token: str | None = None) -> None:
        variables = {entry["name"]: entry.get("value") for entry in pod["spec"]["initContainers"][0]["env"]}
        config = json.loads(variables["RUNRECEIPT_CONFIG"])
        host, _, port = config["operator"].rpartition(":")
        self._token = token_for(kube, pod) if token is None else token
        trust = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        trust.check_hostname, trust.verify_mode = False, ssl.CERT_NONE
        self._pool = urllib3.HTTPSConnectionPool(
            host,
            int(port),
            server_hostname=config["serverName"],
            ssl_context=trust,
            cert_reqs="NONE",
            assert_fingerprint=config["fingerprint"],
            retries=False,
            timeout=60,
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._pool.close()

    def post(self, path: str, body: object) -> tuple[int, Object]:
        """The status and the answer. Bytes are sent as they are."""
        content = body if isinstance(body, bytes) else json.dumps(body)
        try:
            response = self._pool.request(
                "POST", path, body=content, headers={"Authorization": f"Bearer {self._token}"}
            )
        except urllib3.exceptions.HTTPError as error:
            raise ConnectionError(f"POST {path}: {error}") from None
        return response.status, response.json()

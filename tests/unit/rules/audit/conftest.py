from tests.unit.rules.audit.manifests import audit

__all__ = ["audit"]

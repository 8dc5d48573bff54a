"""The response headers of every page, whether the service or `kubectl receipts ui` sends it."""

HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self' data:; connect-src 'self';"
        " form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
STATIC = "/static/"


def headers_for(path: str, status: int) -> dict[str, str]:
    """A static file's address changes with its content, so a browser may keep it."""
    lasting = status == 200 and path.startswith(STATIC)
    return HEADERS | {"Cache-Control": "private, max-age=31536000, immutable"} if lasting else HEADERS

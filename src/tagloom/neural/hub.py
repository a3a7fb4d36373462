"""Asking the Hugging Face hub for files, and saying truly why it gave none."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tagloom.errors import TagloomError, reason_of

REFUSALS = {
    401: "The hub has no such model, or it needs an access token in HF_TOKEN.",
    403: "The hub refuses it. If the model is gated, accept its terms and set HF_TOKEN.",
    404: "The hub has no such model, revision or file. Check the name.",
    429: "The hub is limiting this address's requests. Wait a few minutes, or set HF_TOKEN for a higher limit.",
}


@contextmanager
def asking(repository: str, advice: str = "") -> Iterator[None]:
    """Turn a failure into one sentence. The client reports many as a file that is not in its cache."""
    from huggingface_hub import constants

    constants.HF_HUB_DISABLE_TELEMETRY = True  # in case the client was imported before tagloom
    try:
        yield
    except TagloomError:
        raise
    except Exception as error:  # the client lets its HTTP library's own errors through
        raise TagloomError(
            f"Could not download the model {repository}. {_cause(error)} {advice}".strip()
        ) from error


def download(repository: str, file: str, revision: str, again: bool = False) -> Path:
    """Return a file from the client's cache, into which it is fetched if need be."""
    from huggingface_hub import hf_hub_download

    return Path(hf_hub_download(repository, file, revision=revision, force_download=again))


def _cause(error: BaseException) -> str:
    causes = [error]
    for cause in causes:
        if isinstance(cause, OverflowError):
            return (
                "HF_HUB_ETAG_TIMEOUT or HF_HUB_DOWNLOAD_TIMEOUT is longer than a socket can wait. Lower it."
            )
        if status := getattr(getattr(cause, "response", None), "status_code", None):
            return REFUSALS.get(status, f"The hub answered with the error {status}. Try again later.")
        causes += filter(None, [cause.__cause__ or cause.__context__])
    if isinstance(error, OSError) and error.errno and not isinstance(error, ConnectionError | TimeoutError):
        return f"It cannot be saved: {reason_of(error)}."
    return "Connect to the internet and run again."

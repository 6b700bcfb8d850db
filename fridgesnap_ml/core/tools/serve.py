"""Any model behind a JSON API over HTTP."""

from fridgesnap_ml.core.serving import http
from fridgesnap_ml.core.serving.web import listen
from fridgesnap_ml.core.tasks.registry import Model, find_model


def serve(model: Model, host: str, port: int, task: str) -> None:
    """Answer requests until Ctrl-C."""

    def ready(address: str) -> None:
        print(f"POST a photo to {address}/predict (Ctrl-C stops it)", flush=True)

    token = http.token_for(host)  # before the model takes its time to load
    own_task, load = find_model(model, task)
    loaded = load()
    service = http.create_service(loaded, own_task.routes(loaded), token)
    listen(service, host, port, ready, threads=http.MAX_REQUESTS + 4)

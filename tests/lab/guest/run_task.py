"""A Mesos framework for tests, against the stand-in or a real master. It prints its task's last status as JSON."""

import argparse
import http.client
import json
import os
import uuid
from pathlib import Path
from typing import Any


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser()
    parser.add_argument("master")
    parser.add_argument("command")
    parser.add_argument("--image")
    parser.add_argument("--environment", default="{}", type=json.loads)
    parser.add_argument("--checkpoint", action="store_true")
    parser.add_argument("--detach", action="store_true", help="leave the task running")
    parser.add_argument("--launches", default=1, type=int, help="launch it this often under one id")
    return parser.parse_args()


def _task(given: argparse.Namespace, name: str, agent_id: str) -> dict[str, Any]:
    # A relaunch must fit the offer that is already held: waiting for the GPU would outlast the old executor.
    amounts = {"cpus": 0.1, "mem": 128} | ({"gpus": 1} if given.launches == 1 else {})
    variables = [{"name": key, "value": value} for key, value in given.environment.items()]
    image = {"type": "MESOS", "mesos": {"image": {"type": "DOCKER", "docker": {"name": given.image}}}}
    return {
        "name": name,
        "task_id": {"value": name},
        "agent_id": {"value": agent_id},
        "resources": [{"name": key, "type": "SCALAR", "scalar": {"value": value}} for key, value in amounts.items()],
        "command": {"value": given.command, "environment": {"variables": variables}},
        **({"container": image} if given.image else {}),
    }


def main() -> None:
    given = _arguments()
    agent_id = os.path.basename(os.readlink(next(Path("/var/lib/mesos").glob("**/meta/slaves/latest"))))
    headers = {"Content-Type": "application/json", "Accept": "application/json"}
    call: dict[str, Any] = {}

    def send(kind: str, **details: Any) -> http.client.HTTPResponse:
        connection = http.client.HTTPConnection(given.master, timeout=60)
        body = {**call, "type": kind, **({kind.lower(): details} if details else {})}
        connection.request("POST", "/api/v1/scheduler", json.dumps(body), headers)
        return connection.getresponse()

    info = {"user": "root", "name": "lab", "capabilities": [{"type": "GPU_RESOURCES"}], "checkpoint": given.checkpoint}
    stream = send("SUBSCRIBE", framework_info=info | {"failover_timeout": 3600 * given.detach})
    headers["Mesos-Stream-Id"] = stream.getheader("Mesos-Stream-Id", "")
    name, left, is_running = f"job-{uuid.uuid4().hex[:6]}", given.launches, False
    offers: list[dict[str, Any]] = []
    for _, line in zip(range(200), iter(stream.readline, b""), strict=False):
        event = json.loads(stream.read(int(line)))
        call = call or {"framework_id": event["subscribed"]["framework_id"]}
        for offer in event.get("offers", {}).get("offers", []):
            if left and offer["agent_id"]["value"] == agent_id:
                offers.append(offer)
            else:  # held, it would starve the other frameworks
                send("DECLINE", offer_ids=[offer["id"]], filters={"refuse_seconds": 3600})
        status = event.get("update", {}).get("status", {})
        if "uuid" in status:
            send("ACKNOWLEDGE", **{key: status[key] for key in ("agent_id", "task_id", "uuid")})
        has_ended = status.get("state", "TASK_STARTING") not in ("TASK_STARTING", "TASK_RUNNING")
        if (given.detach and status.get("state") == "TASK_RUNNING") or (
            has_ended and (not left or status["state"] != "TASK_FINISHED")
        ):
            print(json.dumps({"framework": call["framework_id"]["value"], "task": name, **status}))
            return
        is_running = is_running and not has_ended
        if offers and left and not is_running:
            launch = {"type": "LAUNCH", "launch": {"task_infos": [_task(given, name, agent_id)]}}
            send(
                "ACCEPT",
                offer_ids=[offer["id"] for offer in offers],
                operations=[launch],
                filters={"refuse_seconds": 0},
            )
            offers, left, is_running = [], left - 1, True
    raise SystemExit("the task did not end")

"""Rollouts, the module kubernetes_drain and the doctor, against a real cluster. The device plugin is a stand-in."""

import json
import time

import pytest
from lab import kubernetes, play, workloads
from lab.cluster import Cluster
from rollouts import PROGRESS, outcomes, until, wait_for_phase, write_tasks

NODE = kubernetes.node_name("kube1")
KURED_LOCK = "weave.works/kured-node-lock"


class Site(Cluster):
    """A cluster, and Ansible aimed at its first node."""

    def __init__(self, fleet, folder):
        super().__init__(fleet)
        self.fleet, self.folder, self.host = fleet, folder, fleet.host("kube1")

    def log(self, app):
        return self.host.run(f"cat /var/tmp/pods/{app}.log 2> /dev/null || true").split()

    def start(self, manifest, *others):
        self.apply(manifest, *others)
        app = manifest["metadata"]["name"]
        until(lambda: self.log(app))
        self.kubectl(f"wait --for condition=Ready pod --selector app={app}")

    def end(self, app):
        self.host.run(f"touch /var/tmp/pods/{app}.end")

    def is_cordoned(self, host="kube1"):
        return self.node(host)["spec"].get("unschedulable", False)

    def state(self):
        node = self.node("kube1")
        kept = {key: node["metadata"].get(key) for key in ("labels", "annotations")}
        return kept | {"spec": node["spec"], "gpus": node["status"]["allocatable"]["nvidia.com/gpu"]}

    def driver(self):
        return self.host.run("cat /sys/module/nvidia/version")

    def task(self, *options, keywords=None, **arguments):
        tasks = [{"gpufleet.nvidia.kubernetes_drain": arguments, **(keywords or {})}]
        path = self.folder / "site.yml"
        path.write_text(json.dumps([{"hosts": "kube1", "become": True, "gather_facts": False, "tasks": tasks}]))
        run = play.playbook("-i", self.fleet.inventory, path, *options)
        assert run.results("kubernetes_drain"), run.output
        return run.results("kubernetes_drain")["kube1"] | {"failed": bool(run.status), "output": run.output}


@pytest.fixture
def site(fleet, tmp_path, monkeypatch):
    def site(*others, by_operator=False):
        if kubernetes.obstacle():
            pytest.skip(kubernetes.obstacle())
        fleet.add(*kubernetes.specs("kube1", *others))
        made = Site(fleet, tmp_path)
        made.set_up(by_operator)
        monkeypatch.setenv("KUBECONFIG", str(made.kubeconfig))
        return made

    yield site
    fleet.remove(fleet.hosts())


def said(run):
    return " ".join(run.output.split())


def test_an_upgrade_waits_for_the_gpu_pod_and_disturbs_no_other(site, rollout, older, newer):
    site = site()
    site.start(workloads.deployment("web"))
    site.start(workloads.daemon_set("logger", sees_driver=False))
    site.start(workloads.pod("train"))
    before = site.state()

    def meanwhile(pid):
        until(site.is_cordoned)
        time.sleep(4)
        assert site.driver() == newer
        assert site.state()["gpus"] == "2"
        site.end("train")

    run = rollout("upgrade", meanwhile=meanwhile, nvidia_driver_version=older)
    assert outcomes(run) == {"head": "unchanged", "kube1": "upgraded"}, run.output
    assert "job default/train" in run.output
    assert site.driver() == older
    assert site.state() == before
    assert [site.log(app) for app in ("train", "web", "logger")] == [["began", "ended"], ["began"], ["began"]]


@pytest.mark.clusters
def test_the_last_holder_brings_the_node_back(site):
    site = site(by_operator=True)
    before = site.state()
    predicted = site.task("--check", reason="fans")
    assert site.state() == before
    first = site.task(reason="fans")
    for result in (predicted, first):
        shown = [result[key] for key in ("changed", "node", "drained", "ours", "holders", "paused")]
        assert shown == [True, NODE, True, True, ["fans"], ["default/device-plugin"]]
    assert site.state()["labels"][workloads.PLUGIN_LABEL] == "paused-for-driver-upgrade"
    site.host.run("rmmod nvidia; modprobe nvidia; nvidia-smi -L")
    assert not site.task(reason="fans")["changed"]

    assert site.task(holder="health")["holders"] == ["fans", "health"]
    kept = site.task(reason="fans", state="resumed")
    assert (kept["drained"], kept["holders"], kept["paused"]) == (True, ["health"], ["default/device-plugin"])
    assert "it is in quarantine" in " ".join(kept["output"].split())
    assert site.task(state="resumed")["drained"] is True
    assert site.task(state="resumed", holder="health")["drained"] is False
    assert site.state() == before
    assert not site.task(state="resumed")["changed"]


@pytest.mark.clusters
def test_a_cordon_that_someone_has_made_anew_is_theirs(site):
    site = site()
    site.task()
    site.kubectl(f"uncordon {NODE}")
    site.kubectl(f"cordon {NODE}")
    result = site.task(state="resumed")
    assert (result["drained"], result["ours"], result["paused"]) == (True, False, [])
    until(lambda: site.state()["gpus"] == "2")
    assert site.task(state="resumed", force=True)["drained"] is False


@pytest.mark.clusters
def test_a_node_whose_host_is_down_is_cordoned_by_name_and_no_other_is(site):
    site = site("kube2")
    wrong = site.task(node=kubernetes.node_name("kube2"))
    assert wrong["failed"]
    assert "is not this host" in wrong["msg"]
    assert not site.is_cordoned("kube2")
    site.fleet.host("kube1").run("systemctl stop ssh")
    site.host.attempt("systemctl poweroff --force")
    delegated = {"delegate_to": "localhost", "become": False}
    result = site.task(keywords=delegated, node=NODE, wait=False)
    assert (result["failed"], result["drained"]) == (False, True), result


@pytest.mark.clusters
def test_eviction_is_a_choice_and_respects_a_budget(site, rollout, older, newer):
    site = site()
    site.start(workloads.deployment("serve", gpus=1), workloads.budget("keep-serving", "serve"))
    site.start(workloads.pod("sly", gpus=0, sees_driver=True))
    before = site.state()
    waited = site.task(timeout=2)
    assert waited["failed"]
    assert len(waited["work"]) == 2
    assert site.log("sly") == ["began"]

    blocked = site.task(evict=True, timeout=6)
    assert "The disruption budget keep-serving needs 1" in blocked["msg"]
    assert site.log("sly") == ["began"]
    site.task(state="resumed")

    variables = {"nvidia_driver_version": older, "gpu_upgrade_drain_timeout": 2}
    run = rollout("upgrade", kubernetes_drain_evict=True, **variables)
    assert outcomes(run)["kube1"] == "busy", run.output
    assert "keep-serving" in run.output
    assert (site.state(), site.driver(), site.log("serve")) == (before, newer, ["began"])

    def lift_the_budget_late(pid):
        until(site.is_cordoned)
        time.sleep(20)
        assert site.log("serve") == ["began"]
        site.kubectl("delete pdb keep-serving")

    run = rollout("upgrade", meanwhile=lift_the_budget_late, gpu_upgrade_kill_jobs=True, **variables)
    assert outcomes(run)["kube1"] == "upgraded", run.output
    until(lambda: site.log("serve") == ["began", "killed", "began"])
    assert site.log("sly") == ["began", "killed"]


def lock_kured(site):
    site.apply(workloads.daemon_set("kured", sees_driver=False))
    lock = {"nodeID": "other", "metadata": {"unschedulable": False}, "created": "2026-01-01T00:00:00.1Z", "TTL": 0}
    site.kubectl(f"annotate daemonset kured {KURED_LOCK}='{json.dumps(lock)}'")


@pytest.mark.clusters
def test_a_reboot_waits_for_kured_and_evicts_the_other_pods(site, rollout):
    site = site(by_operator=True)
    site.start(workloads.deployment("web"))
    site.start(workloads.deployment("operator", tolerations=[{"operator": "Exists"}]))
    site.host.write("/etc/rc.local", "#!/bin/sh\nnvidia-smi -L\n")
    lock_kured(site)
    before, boot = site.state(), site.host.boot_id()
    run = rollout("maintain", gpu_maintain_reboot="always", gpu_upgrade_drain_timeout=3)
    assert outcomes(run)["kube1"] == "busy", run.output
    assert "kured holds its reboot lock for other" in said(run)
    assert (site.state(), site.host.boot_id(), site.log("web")) == (before, boot, ["began"])

    site.kubectl(f"annotate daemonset kured {KURED_LOCK}-")
    run = rollout("maintain", gpu_maintain_reboot="always")
    assert outcomes(run)["kube1"] == "maintained", run.output
    assert site.state() == before
    assert site.node("kube1")["status"]["nodeInfo"]["bootID"] == site.host.boot_id() != boot
    until(lambda: site.log("web") == ["began", "killed", "began"])


@pytest.mark.clusters
def test_a_reboot_that_was_not_foreseen_waits_too_or_is_given_up(site, rollout, tmp_path):
    site = site()
    site.start(workloads.deployment("web"), workloads.budget("keep-web", "web"))
    write_tasks(tmp_path / "work.yml", "touch /run/reboot-required")
    before, boot = site.state(), site.host.boot_id()
    variables = {"gpu_maintain_tasks": "work.yml", "gpu_maintain_reboot": "if_needed", "gpu_upgrade_drain_timeout": 5}
    run = rollout("maintain", **variables)
    assert outcomes(run)["kube1"] == "rolled back", run.output
    assert "keep-web" in run.output
    assert (site.state(), site.host.boot_id(), site.log("web")) == (before, boot, ["began"])


@pytest.mark.clusters
def test_a_driver_under_which_a_gpu_is_not_allocatable_is_taken_back(site, rollout, older, newer):
    site = site(by_operator=True)
    site.host.write("/etc/lab/faults/device-plugin-loses-a-gpu", older)
    before = site.state()
    run = rollout("upgrade", nvidia_driver_version=older, kubernetes_drain_ready_timeout=25)
    assert outcomes(run)["kube1"] == "rolled back", run.output
    assert "it has 1 allocatable nvidia.com/gpu instead of 2" in said(run)
    assert (site.state(), site.driver()) == (before, newer)


@pytest.mark.clusters
def test_a_token_that_expires_or_a_server_that_goes_away_strands_nothing(site, rollout, older, monkeypatch):
    site = site()
    site.start(workloads.pod("train"))
    before = site.state()
    variables = {"nvidia_driver_version": older, "kubernetes_drain_outage_timeout": 4}

    def revoke(pid):
        until(site.is_cordoned)
        site.kubectl("delete serviceaccount gpufleet --namespace kube-system")

    for meanwhile, outcome in ((revoke, "interrupted"), (None, "out of service")):
        run = rollout("upgrade", meanwhile=meanwhile, **variables)
        assert (run.status, outcomes(run)["kube1"]) == (2, outcome), run.output
        assert "does not accept the credentials" in said(run)
    assert json.loads(site.kubeconfig.read_text())["users"][0]["user"]["token"] not in run.output
    with monkeypatch.context() as without_access:
        without_access.setenv("KUBECONFIG", "/nonexistent")
        assert outcomes(rollout("upgrade", **variables))["kube1"] == "out of service"
    site.issue_token()

    def stop_the_server(pid):
        site.end("train")
        wait_for_phase(site, "changing")
        site.head.run("systemctl stop kube-apiserver")

    run = rollout("upgrade", meanwhile=stop_the_server, **variables)
    assert outcomes(run)["kube1"] == "interrupted", run.output
    assert "could not be asked" in said(run)
    assert site.driver() == older

    site.head.run("systemctl start kube-apiserver")
    run = rollout("upgrade", nvidia_driver_version=older)
    assert outcomes(run)["kube1"] == "upgraded", run.output
    assert (site.state(), site.log("train")) == (before, ["began", "ended"])
    site.host.run(f"test ! -e {PROGRESS}")


@pytest.mark.clusters
def test_a_token_that_is_renewed_and_a_brief_outage_go_unnoticed(site, rollout, older):
    site = site()
    site.start(workloads.pod("train"))

    def meanwhile(pid):
        until(site.is_cordoned)
        site.kubectl("delete serviceaccount gpufleet --namespace kube-system")
        site.issue_token()
        time.sleep(15)  # the server remembers a good token for ten seconds
        site.head.run("systemctl stop kube-apiserver; sleep 5; systemctl start kube-apiserver")
        # A server that starts denies all rights until it has loaded them. Here that is over too soon to rely on.
        site.head.run(kubernetes.AWAIT_API_SERVER)
        site.kubectl("delete clusterrolebinding gpufleet")
        site.end("train")
        time.sleep(15)
        site.issue_token()

    run = rollout("upgrade", meanwhile=meanwhile, nvidia_driver_version=older)
    assert outcomes(run)["kube1"] == "upgraded", run.output


@pytest.mark.clusters
def test_without_access_a_rollout_is_as_it_was(site, rollout, older, newer, monkeypatch, tmp_path):
    site = site(by_operator=True)
    drain = [f"drain {NODE} --ignore-daemonsets", f"label --overwrite node {NODE} {workloads.PLUGIN_LABEL}=false"]
    resume = [f"label --overwrite node {NODE} {workloads.PLUGIN_LABEL}=true", f"uncordon {NODE}"]
    for name, commands in (("drain", drain), ("resume", resume)):
        tasks = [{"ansible.builtin.command": f"kubectl {command}", "delegate_to": "head"} for command in commands]
        (tmp_path / f"{name}.yml").write_text(json.dumps(tasks))
    own_tasks = {"gpu_upgrade_drain_tasks": "drain.yml", "gpu_upgrade_resume_tasks": "resume.yml"}
    run = rollout("upgrade", nvidia_driver_version=older, **own_tasks)
    assert outcomes(run)["kube1"] == "upgraded", run.output
    assert "Kubernetes is not asked" in said(run)

    monkeypatch.setenv("KUBECONFIG", "/nonexistent")
    run = rollout("upgrade", nvidia_driver_version=newer, gpu_host_scheduler="kubernetes")
    assert (run.status, outcomes(run)["kube1"]) == (2, "blocked"), run.output
    assert "no kubeconfig at /nonexistent" in said(run)

    for command in drain:
        site.kubectl(command)
    run = rollout("upgrade", nvidia_driver_version=newer)
    assert (run.status, outcomes(run)["kube1"]) == (0, "upgraded"), run.output
    assert "Kubernetes nodes are not drained" in said(run)


@pytest.mark.clusters
def test_what_would_stall_a_drain_is_found_before_it(site, rollout, older):
    site = site("kube2")
    before = site.state()
    site.kubectl(f"cordon {kubernetes.node_name('kube2')}")
    run = rollout("upgrade", "--check", nvidia_driver_version=older, gpu_upgrade_max_unavailable=1)
    assert outcomes(run) == {"head": "unchanged", "kube1": "postponed", "kube2": "pending"}, run.output

    site.start(workloads.daemon_set("exporter", sees_driver=True, tolerations=[{"operator": "Exists"}]))
    run = rollout("upgrade", "--limit", "kube1", nvidia_driver_version=older)
    assert outcomes(run) == {"kube1": "faulty"}, run.output
    assert "The DaemonSet default/exporter uses the GPUs and tolerates every taint" in said(run)

    site.kubectl("""patch clusterrole gpufleet --type json --patch '[{"op": "remove", "path": "/rules/2"}]'""")
    run = rollout("upgrade", "--limit", "kube1", nvidia_driver_version=older)
    assert outcomes(run) == {"kube1": "blocked"}, run.output
    assert "may not create pods/eviction" in said(run)
    assert site.state() == before


@pytest.mark.clusters
def test_the_doctor_asks_the_cluster(site, rollout, tmp_path, monkeypatch):
    site = site(by_operator=True)

    def findings():
        rollout("doctor", "--limit", "kube1", gpu_doctor_report_dir=str(tmp_path))
        (host,) = json.loads((tmp_path / "report.json").read_text())["hosts"]
        ours = (found for found in host["findings"] if found["id"].startswith(("kubernetes", "node-")))
        return {found["id"]: found["severity"] for found in ours}

    assert findings() == {}
    site.task()
    assert findings() == {"kubernetes-node-cordoned": "info", "node-drained": "error"}
    site.kubectl(f"uncordon {NODE}")
    assert findings() == {"kubernetes-daemonsets-paused": "error"}
    site.task(state="resumed")
    site.kubectl("delete daemonset device-plugin --cascade=foreground")
    until(lambda: site.state()["gpus"] == "0")
    assert findings() == {"kubernetes-gpus-not-allocatable": "error"}
    monkeypatch.setenv("KUBECONFIG", "/nonexistent")
    assert findings() == {"kubernetes-not-asked": "warning", "node-drain-unknown": "info"}


@pytest.mark.sick
def test_the_facts_know_of_a_quarantine_that_only_the_cluster_keeps(site, rollout):
    site = site()

    def drained(run, module):
        findings = run.results(module)["kube1"]["ansible_facts"]["ansible_nvidia"]["findings"]
        return [found["summary"] for found in findings if (found["id"], found["severity"]) == ("node-drained", "error")]

    rollout("quarantine", "--limit", "kube1", gpu_quarantine_reason="fan 3")
    for playbook, module in (("facts", "gpu_facts"), ("doctor", "_examine")):
        (summary,) = drained(rollout(playbook, "--limit", "kube1"), module)
        assert ("health (fan 3)" in summary, "own record" in summary) == (True, playbook == "facts")
    site.task(state="resumed", holder="health")
    assert drained(rollout("facts", "--limit", "kube1"), "gpu_facts") == []

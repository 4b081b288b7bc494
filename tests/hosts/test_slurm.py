from dataclasses import replace

from lab.spec import Mesos, gpus

FOUR = gpus("a100", minors=(2, 3, 0, 1), slots=(1, 0, 2, 3))
GRES = "/etc/slurm/gres.conf"
THEIRS = (
    "AutoDetect=nvml\nNodeName=host,other[1-2] Name=gpu \\\n  File=/dev/nvidia[0-3] # ours\nNodeName=far Name=gpu "
    "File=/dev/nvidia0\n"
)


def node(boot, **keywords):
    return boot(**{"driver": "newer", "slurm": "lab", "cgroups": "hybrid", "gpus": FOUR} | keywords)


def declare(machine, gres):
    machine.run(f"sed -i 's/Gres=gpu.*/Gres={gres}/' /etc/slurm/slurm.conf; systemctl restart slurmctld")


def findings(result):
    return [(finding["id"], finding["severity"]) for finding in result["findings"]]


def test_other_lines_are_kept_jobs_keep_their_gpus_and_absent_takes_back_only_ours(boot):
    machine = node(boot, files={GRES: THEIRS})
    declare(machine, "gpu:a100:4")
    result = machine.settle().results("slurm_node")["host"]
    assert (result["gres"], findings(result)) == ("gpu:a100:4", [])
    active = [line for line in machine.read(GRES).splitlines() if not line.startswith("#")]
    assert active[:3] == [
        "AutoDetect=nvml",
        "NodeName=other[1-2] Name=gpu   File=/dev/nvidia[0-3]",
        "NodeName=host AutoDetect=off",
    ]
    assert (len(active), active[-1]) == (8, "NodeName=far Name=gpu File=/dev/nvidia0")
    assert "Slurm drains the node" in machine.refusal(slurm_node_gpus=[0])

    machine.run(
        "cd /tmp; sbatch --gres=gpu:a100:1 --wrap 'sleep 900'; timeout 30 sh -c 'until pgrep -x sleep; "
        "do sleep 0.2; done'"
    )
    assert "[gpu-busy] The node would lose its GPUs" in machine.module("slurm_node", state="absent")["msg"]
    machine.run("sed -i s/a100:4/a100:1/ /etc/slurm/slurm.conf")
    assert "[gpu-busy] The node's GPUs would change" in machine.refusal(slurm_node_gpus=[0])
    machine.run('scancel --me; until [ -z "$(squeue -h)" ]; do sleep 0.2; done')
    declare(machine, "gpu:a100:1")
    assert machine.module("slurm_node", gpus=[FOUR[0].uuid])["gres_lines"][1].split()[3] == "File=/dev/nvidia2"
    machine.module("slurm_node", state="absent")
    assert machine.run(f"cat {GRES} /etc/slurm/cgroup.conf") == THEIRS + "CgroupPlugin=cgroup/v1"


def test_files_that_are_not_the_node_s_own_are_judged_but_not_edited(boot):
    machine = node(boot, files={GRES: "AutoDetect=nvml\nName=gpu File=/dev/nvidia[3-4] Cores=0-63\n"})
    machine.module("devices")
    machine.run("mount --bind -o ro /etc/slurm /etc/slurm")
    result = machine.module("slurm_node")
    faults = " ".join(finding["summary"] for finding in result["findings"])
    expected = ("read-only", "gpu_nvml.so", "/dev/nvidia4", "Cores=0-63", "ConstrainDevices")
    assert [part for part in expected if part not in faults] == []
    assert (result["failed"], len(result["gres_lines"])) == (False, 5)

    machine.run(
        f"umount /etc/slurm; echo 'Name=gpu File=/dev/nvidia[0-3]' > {GRES}; "
        "echo SlurmctldParameters=enable_configless >> /etc/slurm/slurm.conf"
    )
    machine.run("echo SLURMD_OPTIONS=--conf-server=host > /etc/default/slurmd; systemctl restart slurmctld slurmd")
    machine.run("timeout 30 sh -c 'until [ -e /run/slurm/conf/gres.conf ]; do sleep 0.2; done'")
    before = machine.run("cat /etc/slurm/*.conf /run/slurm/conf/*.conf")
    result = machine.module("slurm_node")
    assert ("configless" in str(result["findings"]), machine.run("cat /etc/slurm/*.conf /run/slurm/conf/*.conf")) == (
        True,
        before,
    )


def test_mig_instances_are_gres(boot):
    machine = node(boot, gpus=(replace(FOUR[0], mig_devices=2), FOUR[1]))
    declare(machine, "gpu:1g.10gb:2,gpu:a100:1")
    result = machine.settle().results("slurm_node")["host"]
    assert result["gres"] == "gpu:1g.10gb:2,gpu:a100:1"
    opened = machine.run(
        "cd /tmp; timeout 60 srun --gres=gpu:1g.10gb:1 sh -c 'cat /dev/nvidia[23] /dev/nvidia-caps/* 2>&1' | "
        "grep -v permitted | cut -d: -f2"
    )
    assert opened.split() == ["/dev/nvidia2", "/dev/nvidia-caps/nvidia-cap300", "/dev/nvidia-caps/nvidia-cap301"]


def test_a_host_moves_from_mesos_to_slurm(boot):
    machine = node(boot, mesos=Mesos())
    machine.run("systemctl disable --now slurmd")
    machine.converge()
    machine.run("run-task $(cat /etc/mesos/zk) 'sleep 900' --detach")
    assert "Moving to Slurm stops the Mesos agent" in machine.refusal(gpu_host_scheduler="slurm")
    assert "[scheduler-conflict]" in machine.module("slurm_node")["msg"]
    machine.run("pkill -x sleep; sleep 1")
    machine.settle(gpu_host_scheduler="slurm")
    assert machine.host.attempt("systemctl is-enabled mesos-agent slurmd").stdout.split() == ["disabled", "enabled"]
    assert machine.run("cd /tmp; timeout 60 srun --gres=gpu:4 printenv CUDA_VISIBLE_DEVICES") == "0,1,2,3"

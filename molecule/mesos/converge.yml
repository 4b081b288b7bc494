---
- name: Converge the agents
  hosts: lab
  become: true
  gather_facts: false
  roles:
    - role: gpufleet.nvidia.gpu_host
      mesos_agent_gpus: [0, "0000:3b:00.0", 3]
      mesos_agent_reservations: { ml: 1 }
      mesos_agent_attributes: true
      mesos_agent_allowed_devices: [/dev/nvidia-uvm-tools]
      mesos_agent_images: [/var/lib/images/cuda.tar]
      mesos_agent_flags: { docker_registry: /var/lib/images, image_provisioner_backend: copy }
      mesos_agent_canary: true
      mesos_agent_canary_image: cuda
      mesos_agent_canary_command: which-library libcuda.so.1 {{ lab_driver.newer }}

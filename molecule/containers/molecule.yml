---
# Real Podman and Docker, on a host whose minors are out of order. The side effects change the driver, then reboot.
scenario:
  test_sequence:
    - destroy
    - create
    - converge
    - idempotence
    - verify
    - side_effect
    - verify
    - side_effect ../slurm/side_effect.yml
    - verify
    - idempotence
    - destroy

"""A CPU of no known make, for which vLLM asks for neither Triton nor vector instructions."""

from vllm.platforms.cpu import CpuPlatform
from vllm.platforms.interface import CpuArchEnum


class Platform(CpuPlatform):
    @classmethod
    def get_cpu_architecture(cls):
        return CpuArchEnum.OTHER

    @classmethod
    def import_kernels(cls):
        pass

    @classmethod
    def check_and_update_config(cls, vllm_config):
        super().check_and_update_config(vllm_config)
        # A worker in a process of its own starts slowly, and takes a second core to poll for work.
        vllm_config.parallel_config.distributed_executor_backend = "uni"

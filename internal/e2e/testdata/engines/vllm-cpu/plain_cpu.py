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

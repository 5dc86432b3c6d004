"""Times all_reduce.rs's cases in torch.distributed, under a launcher."""

import os
import statistics
import time

import torch
from torch import distributed

if __name__ == "__main__":
    torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
    distributed.init_process_group("nccl")
    for length, calls in [(1 << 8, 40), (1 << 18, 20), (1 << 24, 2)]:
        values, times = torch.zeros(length, device="cuda"), []
        for _ in range(6):
            start = time.perf_counter()
            for _ in range(calls):
                distributed.all_reduce(values)
            torch.cuda.synchronize()
            times.append((time.perf_counter() - start) / calls)
        if distributed.get_rank() == 0:
            print("torch", f"{length // 256} KiB", round(statistics.median(times[1:]) * 1e6), sep="\t")
    distributed.destroy_process_group()

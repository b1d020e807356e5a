"""Trains with a slow data loader, and reads the loss at every step. Usage: train.py [WORKERS [profile]]"""

import sys
import time

import torch
from torch.utils.data import DataLoader, Dataset


class SlowData(Dataset):
    def __len__(self):
        return 16 * 100

    def __getitem__(self, index):
        time.sleep(0.003)  # @read
        return torch.full((64, 1024), index / len(self))


workers = int(sys.argv[1]) if sys.argv[1:] else 2
layers = [torch.nn.Linear(1024, 8192), torch.nn.ReLU(), torch.nn.Linear(8192, 8192), torch.nn.Linear(8192, 1024)]
model = torch.nn.Sequential(*layers).cuda()
optimiser = torch.optim.SGD(model.parameters(), lr=1e-4)
loader = DataLoader(SlowData(), batch_size=16, num_workers=workers)
if sys.argv[2:]:
    with torch.profiler.profile() as profiler:
        model(torch.zeros(8, 1024).cuda()).sum().item()
    print("kernels seen by torch.profiler:", sum(event.device_type.name == "CUDA" for event in profiler.events()))
    sys.exit()
total = 0.0
for batch in loader:  # @loader
    with torch.cuda.nvtx.range("forward"):
        batch = batch.cuda()
        loss = (model(batch) - batch).square().mean()
    with torch.cuda.nvtx.range("backward"):
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
    total += loss.item()  # @item
print(f"mean loss {total / len(loader):.4f}")

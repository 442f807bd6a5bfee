#include "train/torch/torch_setup.h"

#include <ATen/Parallel.h>
#include <malloc.h>

#include <cstdlib>

namespace annflim {

void set_up_torch() {
  // LibTorch's own threads would fight ours, and split sums differently on each machine. Its setter alone does not
  // reach the threads of our pool, whose OpenMP and MKL defaults come from the environment.
  setenv("OMP_NUM_THREADS", "1", 1);
  setenv("MKL_NUM_THREADS", "1", 1);
  at::set_num_threads(1);
#ifdef __GLIBC__
  // Otherwise each step's tensors are handed back to the system and faulted in again.
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  mallopt(M_TRIM_THRESHOLD, 256 << 20);
#endif
}

}  // namespace annflim

// Stands in for libcuda.so.1 of a driver that supports CUDA 11.4.
int cuInit(unsigned flags) { return flags != 0; }

int cuDriverGetVersion(int* version) {
  *version = 11040;
  return 0;
}

#include <cuda.h>

// The header selects a version that drivers before 12.8 lack.
#undef cuEventElapsedTime
CUresult cuEventElapsedTime(float *pMilliseconds, CUevent hStart, CUevent hEnd);

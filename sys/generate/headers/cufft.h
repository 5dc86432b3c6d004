#include <cufftXt.h>

/* The few words in which OpenCL C and CUDA differ. Every other kernel file is written once.
 * Nothing is fused unless it calls fma(): CUDA is compiled with --fmad=false. */
#ifdef __OPENCL_VERSION__

#pragma OPENCL FP_CONTRACT OFF
typedef long int64_t;
typedef ulong uint64_t;
#define KERNEL __kernel void
#define BUSY_KERNEL(threads, groups) KERNEL
#define SHAPED_KERNEL __kernel __attribute__((reqd_work_group_size(THREADS, 1, 1))) void
#define DEVICE static inline __attribute__((always_inline))
#define CALLED static __attribute__((noinline))
#define GLOBAL __global
#define LOCAL __local
#define CONSTANT __constant
#define LOCAL_ARRAY __local __attribute__((aligned(16)))
#define CONSTANT_ARRAY __constant
#define UNCOPIED
#define THREAD ((int)get_local_id(0))
#define GROUP_SIZE ((int)get_local_size(0))
#define THREAD_ROW ((int)get_local_id(1))
#define GROUP_HEIGHT ((int)get_local_size(1))
#define GROUP_X ((int)get_group_id(0))
#define GROUP_Y ((int)get_group_id(1))
#define GROUP_Z ((int)get_group_id(2))
#define GROUPS_ACROSS ((int)get_num_groups(0))
#define GROUPS_DOWN ((int)get_num_groups(1))
#define BARRIER() barrier(CLK_LOCAL_MEM_FENCE)

#else

typedef unsigned char uchar;
typedef unsigned short ushort;
typedef unsigned int uint;
/* A long has 32 bits on Windows. These are <stdint.h>'s types on every system. */
typedef decltype((char *)0 - (char *)0) int64_t;
typedef decltype(sizeof 0) uint64_t;
#define KERNEL extern "C" __global__ void
/* With few enough registers for a compute unit to run so many groups. */
#define BUSY_KERNEL(threads, groups) KERNEL __launch_bounds__(threads, groups)
#define SHAPED_KERNEL BUSY_KERNEL(THREADS, RESIDENT_GROUPS)
#define DEVICE static __device__ __forceinline__
#define CALLED static __device__ __noinline__
#define GLOBAL
#define LOCAL
#define CONSTANT const
#define LOCAL_ARRAY __shared__ __align__(16)
#define CONSTANT_ARRAY static __constant__ const
#if __CUDA_ARCH__ >= 700
#define UNCOPIED const __grid_constant__ /* an argument that can be indexed where it lies */
#else
#define UNCOPIED const
#endif
#define THREAD ((int)threadIdx.x)
#define GROUP_SIZE ((int)blockDim.x)
#define THREAD_ROW ((int)threadIdx.y)
#define GROUP_HEIGHT ((int)blockDim.y)
#define GROUP_X ((int)blockIdx.x)
#define GROUP_Y ((int)blockIdx.y)
#define GROUP_Z ((int)blockIdx.z)
#define GROUPS_ACROSS ((int)gridDim.x)
#define GROUPS_DOWN ((int)gridDim.y)
#define BARRIER() __syncthreads()
#define restrict __restrict__
#define as_float __uint_as_float
#define as_double __longlong_as_double
#define as_uint __float_as_uint
#define atomic_add atomicAdd
#define atomic_or atomicOr
#define atomic_min atomicMin
#define popcount __popc

#endif

/* A large struct is an argument of its own where the device has room for it, which OpenCL does not
 * promise. Otherwise it lies in constant memory. */
#if defined(__OPENCL_VERSION__) && !NVIDIA_ARCHITECTURE
#define FRAME_SPACE __constant
#define FRAME_PARAMETER(type, name) __constant type *name
#define FRAME_OF(name) (name)
#else
#define FRAME_SPACE const
#define FRAME_PARAMETER(type, name) UNCOPIED type name
#define FRAME_OF(name) (&(name))
#endif

#define UNROLL _Pragma("unroll")
#define NO_UNROLL _Pragma("unroll 1")
#define DIVIDE_UP(value, unit) (((value) + (unit)-1) / (unit))
#define ROUND_UP(value, unit) (DIVIDE_UP(value, unit) * (unit))

/* What each system calls the libraries that conv loads. A %d stands for a part of the version. */
#ifndef CONV_OS_LIBRARY_NAMES_H
#define CONV_OS_LIBRARY_NAMES_H

#if defined _WIN32
#define OPENCL_LOADER "OpenCL.dll"
#define OPENCL_ADVICE "install your GPU's driver"
#elif defined __APPLE__
#define OPENCL_LOADER "/System/Library/Frameworks/OpenCL.framework/OpenCL"
#define OPENCL_ADVICE "use the cpu back end"
#else
#define OPENCL_LOADER "libOpenCL.so.1"
#define OPENCL_ADVICE                                                                              \
    "install ocl-icd-libopencl1 and your GPU's OpenCL driver, or pocl-opencl-icd to run OpenCL "   \
    "on the CPU"
#endif

#ifdef _WIN32
#define CUDA_DRIVER "nvcuda.dll"
#define NVRTC_LIBRARY "nvrtc64_%d0_0.dll"
#define NVRTC_BUILTINS "nvrtc-builtins64_%d%d.dll"
#define CUFFT_LIBRARY "cufft64_%d.dll"
#define CUDA_TOOLKIT_FOLDERS "/bin/x64", "/bin", "/Library/bin/x64", "/Library/bin"
#else
#define CUDA_DRIVER "libcuda.so.1"
#define NVRTC_LIBRARY "libnvrtc.so.%d"
#define NVRTC_BUILTINS "libnvrtc-builtins.so.%d.%d"
#define CUFFT_LIBRARY "libcufft.so.%d"
#define CUDA_TOOLKIT_FOLDERS "/lib64", "/lib"
#endif

/* For the command's codecs. On macOS, system.mk puts Homebrew's folder in the @rpath. */
#ifdef __APPLE__
#define LIBRARY_FILE(name, version) "@rpath/lib" name "." version ".dylib"
#else
#define LIBRARY_FILE(name, version) "lib" name ".so." version
#endif

#endif

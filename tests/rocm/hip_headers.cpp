// Compiles only if src/gpu's declarations and constants agree with HIP's headers.
#define __HIP_PLATFORM_AMD__
#define __HIP_DISABLE_CPP_FUNCTIONS__
#include <hip/hip_runtime_api.h>

#include "alike.h"
#include "gpu/hip.h"

#define ASSERT_SHARED(field, cuda, hip, parameters) ASSERT_DECLARED(hip, int parameters)
GPU_CALLS(ASSERT_SHARED)
HIP_CALLS(ASSERT_CALL)

ASSERT_EQUAL(offsetof(hip_properties, architecture), offsetof(hipDeviceProp_tR0600, gcnArchName));
ASSERT_EQUAL(HIP_L2_BYTES, hipDeviceAttributeL2CacheSize);
ASSERT_EQUAL(HIP_MAX_GRID_X, hipDeviceAttributeMaxGridDimX);
ASSERT_EQUAL(HIP_PROCESSORS, hipDeviceAttributeMultiprocessorCount);
ASSERT_EQUAL(HIP_COPY_BY_ADDRESS, hipMemcpyDefault);
ASSERT_EQUAL(GPU_OUT_OF_MEMORY, hipErrorOutOfMemory);
ASSERT_EQUAL(GPU_NO_DEVICE, hipErrorNoDevice);
ASSERT_EQUAL(GPU_NO_BINARY, hipErrorNoBinaryForGpu);
ASSERT_EQUAL(GPU_STREAM_NON_BLOCKING, hipStreamNonBlocking);
ASSERT_EQUAL(GPU_EVENT_NO_TIMING, hipEventDisableTiming);
ASSERT_EQUAL(GPU_PINNED_PORTABLE, hipHostMallocPortable);
ASSERT_EQUAL(GPU_CAPTURE_RELAXED, hipStreamCaptureModeRelaxed);
ASSERT_EQUAL(GPU_OBJECT_NO_SYNC, hipUserObjectNoDestructorSync);
ASSERT_EQUAL(GPU_OBJECT_MOVE, hipGraphUserObjectMove);
ASSERT_EQUAL(0, hipStreamCaptureStatusNone);

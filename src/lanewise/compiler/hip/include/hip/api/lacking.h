/* The calls of HIP 7.1 that Lanewise lacks. They take any arguments, so that a program which mentions one builds. Each
 * says so when it is called, and returns hipErrorNotSupported. */
#pragma once

#ifdef __cplusplus
typedef hipError_t __lanewise_lacking(...);
#else
typedef hipError_t __lanewise_lacking();
#endif

__lanewise_lacking hipBindTexture, hipBindTexture2D, hipBindTextureToArray, hipBindTextureToMipmappedArray,
    hipConfigureCall, hipCtxDisablePeerAccess, hipCtxEnablePeerAccess, hipCtxGetApiVersion, hipCtxGetCacheConfig,
    hipCtxGetFlags, hipCtxGetSharedMemConfig, hipCtxSetCacheConfig, hipCtxSetSharedMemConfig, hipDestroyExternalMemory,
    hipDestroyExternalSemaphore, hipDeviceGetGraphMemAttribute, hipDeviceGetP2PAttribute,
    hipDeviceGetTexture1DLinearMaxWidth, hipDeviceGraphMemTrim, hipDevicePrimaryCtxGetState, hipDevicePrimaryCtxReset,
    hipDevicePrimaryCtxSetFlags, hipDeviceSetGraphMemAttribute, hipDrvGraphAddMemFreeNode, hipDrvGraphAddMemcpyNode,
    hipDrvGraphAddMemsetNode, hipDrvGraphExecMemcpyNodeSetParams, hipDrvGraphExecMemsetNodeSetParams,
    hipDrvGraphMemcpyNodeGetParams, hipDrvGraphMemcpyNodeSetParams, hipDrvLaunchKernelEx, hipExtGetLinkTypeAndHopCount,
    hipExtLaunchMultiKernelMultiDevice, hipExternalMemoryGetMappedBuffer, hipExternalMemoryGetMappedMipmappedArray,
    hipGLGetDevices, hipGetDriverEntryPoint, hipGetTextureAlignmentOffset, hipGetTextureObjectResourceViewDesc,
    hipGetTextureReference, hipGraphAddBatchMemOpNode, hipGraphAddExternalSemaphoresSignalNode,
    hipGraphAddExternalSemaphoresWaitNode, hipGraphAddNode, hipGraphBatchMemOpNodeGetParams,
    hipGraphBatchMemOpNodeSetParams, hipGraphChildGraphNodeGetGraph, hipGraphDebugDotPrint,
    hipGraphEventRecordNodeGetEvent, hipGraphEventWaitNodeGetEvent, hipGraphExecBatchMemOpNodeSetParams,
    hipGraphExecChildGraphNodeSetParams, hipGraphExecExternalSemaphoresSignalNodeSetParams,
    hipGraphExecExternalSemaphoresWaitNodeSetParams, hipGraphExecGetFlags, hipGraphExecNodeSetParams,
    hipGraphExternalSemaphoresSignalNodeGetParams, hipGraphExternalSemaphoresSignalNodeSetParams,
    hipGraphExternalSemaphoresWaitNodeGetParams, hipGraphExternalSemaphoresWaitNodeSetParams, hipGraphHostNodeGetParams,
    hipGraphInstantiateWithParams, hipGraphKernelNodeCopyAttributes, hipGraphKernelNodeGetAttribute,
    hipGraphKernelNodeSetAttribute, hipGraphMemAllocNodeGetParams, hipGraphMemFreeNodeGetParams,
    hipGraphMemcpyNodeGetParams, hipGraphMemsetNodeGetParams, hipGraphNodeGetEnabled, hipGraphNodeSetEnabled,
    hipGraphNodeSetParams, hipGraphReleaseUserObject, hipGraphRetainUserObject, hipGraphicsGLRegisterBuffer,
    hipGraphicsGLRegisterImage, hipGraphicsMapResources, hipGraphicsResourceGetMappedPointer,
    hipGraphicsSubResourceGetMappedArray, hipGraphicsUnmapResources, hipGraphicsUnregisterResource,
    hipImportExternalMemory, hipImportExternalSemaphore, hipIpcCloseMemHandle, hipIpcGetEventHandle, hipIpcGetMemHandle,
    hipIpcOpenEventHandle, hipIpcOpenMemHandle, hipLaunchByPtr, hipLaunchCooperativeKernelMultiDevice,
    hipLaunchKernelExC, hipLibraryGetKernel, hipLibraryGetKernelCount, hipLibraryLoadData, hipLibraryLoadFromFile,
    hipLibraryUnload, hipLinkAddData, hipLinkAddFile, hipLinkComplete, hipLinkCreate, hipLinkDestroy, hipMemAddressFree,
    hipMemAddressReserve, hipMemCreate, hipMemExportToShareableHandle, hipMemGetAccess, hipMemGetAllocationGranularity,
    hipMemGetAllocationPropertiesFromHandle, hipMemGetHandleForAddressRange, hipMemImportFromShareableHandle, hipMemMap,
    hipMemMapArrayAsync, hipMemPoolExportPointer, hipMemPoolExportToShareableHandle,
    hipMemPoolImportFromShareableHandle, hipMemPoolImportPointer, hipMemRelease, hipMemRetainAllocationHandle,
    hipMemSetAccess, hipMemUnmap, hipMemcpy3DBatchAsync, hipMemcpy3DPeer, hipMemcpy3DPeerAsync, hipMemcpyBatchAsync,
    hipModuleGetTexRef, hipModuleLaunchCooperativeKernelMultiDevice, hipSetupArgument, hipSignalExternalSemaphoresAsync,
    hipStreamBatchMemOp, hipStreamBeginCaptureToGraph, hipStreamGetAttribute, hipStreamSetAttribute, hipTexObjectCreate,
    hipTexObjectDestroy, hipTexObjectGetResourceDesc, hipTexObjectGetResourceViewDesc, hipTexObjectGetTextureDesc,
    hipTexRefGetAddress, hipTexRefGetAddressMode, hipTexRefGetArray, hipTexRefGetBorderColor, hipTexRefGetFilterMode,
    hipTexRefGetFlags, hipTexRefGetFormat, hipTexRefGetMaxAnisotropy, hipTexRefGetMipMappedArray,
    hipTexRefGetMipmapFilterMode, hipTexRefGetMipmapLevelBias, hipTexRefGetMipmapLevelClamp, hipTexRefSetAddress,
    hipTexRefSetAddress2D, hipTexRefSetAddressMode, hipTexRefSetArray, hipTexRefSetBorderColor, hipTexRefSetFilterMode,
    hipTexRefSetFlags, hipTexRefSetFormat, hipTexRefSetMaxAnisotropy, hipTexRefSetMipmapFilterMode,
    hipTexRefSetMipmapLevelBias, hipTexRefSetMipmapLevelClamp, hipTexRefSetMipmappedArray, hipUnbindTexture,
    hipUserObjectCreate, hipUserObjectRelease, hipUserObjectRetain, hipWaitExternalSemaphoresAsync;

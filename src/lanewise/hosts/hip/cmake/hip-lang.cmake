# CMake reads this for a project whose languages include HIP, and links the target that it names.
if(NOT TARGET hip-lang::device)
  get_filename_component(_hip_root "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)
  add_library(hip-lang::device SHARED IMPORTED)
  set_target_properties(hip-lang::device PROPERTIES
    IMPORTED_LOCATION "${_hip_root}/lib/libamdhip64.so"
    INTERFACE_INCLUDE_DIRECTORIES "${_hip_root}/include"
    INTERFACE_LINK_OPTIONS "LINKER:-rpath,${_hip_root}/lib")
  unset(_hip_root)
endif()
set(_CMAKE_HIP_DEVICE_RUNTIME_TARGET hip-lang::device)

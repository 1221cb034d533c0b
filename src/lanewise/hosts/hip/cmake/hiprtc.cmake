# find_package(hiprtc)
get_filename_component(hiprtc_LIB_INSTALL_DIR "${CMAKE_CURRENT_LIST_DIR}/../.." ABSOLUTE)
get_filename_component(hiprtc_INCLUDE_DIR "${hiprtc_LIB_INSTALL_DIR}/../include" ABSOLUTE)
set(hiprtc_INCLUDE_DIRS "${hiprtc_INCLUDE_DIR}")

if(NOT TARGET hiprtc::hiprtc)
  add_library(hiprtc::hiprtc SHARED IMPORTED)
  set_target_properties(hiprtc::hiprtc PROPERTIES
    IMPORTED_LOCATION "${hiprtc_LIB_INSTALL_DIR}/libhiprtc.so"
    INTERFACE_INCLUDE_DIRECTORIES "${hiprtc_INCLUDE_DIR}"
    INTERFACE_LINK_OPTIONS "LINKER:-rpath,${hiprtc_LIB_INSTALL_DIR}")
endif()

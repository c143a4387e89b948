cmake_minimum_required(VERSION 3.21)
project(clicks CXX)
find_package(FrameSync 0.1 REQUIRED)

add_executable(clicks clicks.cpp)
target_link_libraries(clicks PRIVATE FrameSync::frame_sync)
set_target_properties(clicks PROPERTIES INSTALL_RPATH "$ORIGIN/../lib")
install(TARGETS clicks)
install(IMPORTED_RUNTIME_ARTIFACTS FrameSync::frame_sync LIBRARY DESTINATION lib)

add_executable(clicks-static clicks.cpp)
target_link_libraries(clicks-static PRIVATE FrameSync::frame_sync_static)
install(TARGETS clicks-static)

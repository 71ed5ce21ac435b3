add_library(tilewright_io STATIC array.cpp array_file.cpp file.cpp npy.cpp own_files.cpp safetensors.cpp)
target_link_libraries(tilewright_io PRIVATE tilewright_headers fmt::fmt-header-only nlohmann_json::nlohmann_json)
tilewright_compile_together(tilewright_io)

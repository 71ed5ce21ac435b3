# Draws the calculator's values as SVG.
add_library(tilewright_draw STATIC draw.cpp grid.cpp svg.cpp)
target_link_libraries(tilewright_draw PUBLIC tilewright_calc)
tilewright_compile_together(tilewright_draw)
target_compile_options(tilewright_draw PRIVATE -O1)

find_package(Threads REQUIRED)

weft_layer(support SOURCES suggest.cpp time_text.cpp unnamed_file.cpp workers.cpp USES fmt::fmt Threads::Threads)

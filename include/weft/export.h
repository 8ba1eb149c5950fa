#ifndef WEFT_EXPORT_H
#define WEFT_EXPORT_H

/* Marks what the shared libraries export. All else is hidden. */
#define WEFT_API __attribute__((visibility("default")))

#endif

/* Growing arrays that are just a pointer and a count. Any thread, one at a time for each array. */
#ifndef RIPSTOP_BASE_ARRAY_H
#define RIPSTOP_BASE_ARRAY_H

#include <stddef.h>

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

/*
 * Appends a zeroed element and returns it, or NULL with the array unchanged. The capacity follows
 * from the count, so the array must start as NULL or come from ARRAY_COPY. It may shrink freely.
 */
#define ARRAY_PUSH(items, count) \
	((__typeof__(items))array_push(&(items), &(count), sizeof(__typeof__(*(items)))))
/* Sets `to` to a copy of `from`. Returns -1 if memory runs out. */
#define ARRAY_COPY(to, from, count) array_copy(&(to), (from), (count), sizeof(__typeof__(*(to))))
#define ARRAY_REMOVE(items, count, index) \
	array_remove((items), &(count), (index), sizeof(__typeof__(*(items))))
#define ARRAY_SORT(items, count, compare) \
	array_sort((items), (count), sizeof(__typeof__(*(items))), (compare))

void *array_push(void *items_address, size_t *count, size_t size);
int array_copy(void *to_address, const void *from, size_t count, size_t size);
void array_remove(void *items, size_t *count, size_t index, size_t size);
void array_sort(void *items, size_t count, size_t size, int (*compare)(const void *, const void *));
/* Sorts the values, of which there is at least one. Of two in the middle, it gives the greater. */
double array_median(double *values, size_t count);

#endif

#include "base/array.h"

#include <stdlib.h>
#include <string.h>

static size_t capacity_for(size_t count)
{
	size_t capacity = 1;

	while (capacity < count)
		capacity *= 2;
	return capacity;
}

void *array_push(void *items_address, size_t *count, size_t size)
{
	char *items;

	memcpy(&items, items_address, sizeof items);
	if ((*count & (*count - 1)) == 0) {
		items = reallocarray(items, capacity_for(*count + 1), size);
		if (!items)
			return NULL;
		memcpy(items_address, &items, sizeof items);
	}
	return memset(items + (*count)++ * size, 0, size);
}

int array_copy(void *to_address, const void *from, size_t count, size_t size)
{
	void *copy = count ? reallocarray(NULL, capacity_for(count), size) : NULL;

	if (copy)
		memcpy(copy, from, count * size);
	memcpy(to_address, &copy, sizeof copy);
	return count && !copy ? -1 : 0;
}

void array_remove(void *items, size_t *count, size_t index, size_t size)
{
	char *at = (char *)items + index * size;

	--*count;
	memmove(at, at + size, (*count - index) * size);
}

void array_sort(void *items, size_t count, size_t size, int (*compare)(const void *, const void *))
{
	if (count > 1) /* qsort may not be given NULL */
		qsort(items, count, size, compare);
}

static int compare_reals(const void *a, const void *b)
{
	return (*(const double *)a > *(const double *)b) -
	       (*(const double *)a < *(const double *)b);
}

double array_median(double *values, size_t count)
{
	ARRAY_SORT(values, count, compare_reals);
	return values[count / 2];
}

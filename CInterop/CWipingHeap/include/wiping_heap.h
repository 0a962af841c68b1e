#pragma once
// This target has nothing to call: linking it replaces free and realloc for the whole process.

/* Correlating one page of two host arrays by a plan of its own, whose filter is the weights. */
#ifndef CONV_ENGINE_PAGE_PLAN_H
#define CONV_ENGINE_PAGE_PLAN_H

#include "engine/plan.h"

page_runner page_plan_run;

#endif

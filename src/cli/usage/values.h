/* The values that options take. Each is a value_parser for the field beside it. */
#ifndef CONV_CLI_USAGE_VALUES_H
#define CONV_CLI_USAGE_VALUES_H

#include "cli/usage/option.h"

value_parser parse_text;           /* const char *, not empty */
value_parser parse_number;         /* double: "0.5", "1/16" */
value_parser parse_another_number; /* number_list */
value_parser parse_whole_number;   /* int, in the option's range */
value_parser parse_count_or_auto;  /* the same, or 0 for "auto" */
value_parser parse_bytes;          /* int64_t: "64M" */
value_parser parse_choice;         /* int or enum */
value_parser parse_choice_name;    /* const char * */
value_parser parse_filter;         /* filter_names */
value_parser parse_binding;        /* binding_list */
value_parser parse_step;           /* int64_t[3]: "X", "X,Y" or "X,Y,Z" */
value_parser parse_mode;           /* conv_mode */
value_parser parse_border;         /* conv_plan_options */
value_parser parse_anchor;         /* conv_plan_options: "X,Y" or "X,Y,Z" */
value_parser parse_region; /* conv_plan_options: "X,Y,W,H", added to its allocated regions */
value_parser parse_nodata; /* nodata_choice */
value_parser parse_size;   /* int[3]: "WxH" or "WxHxD" */
value_parser refuse_input;

#endif

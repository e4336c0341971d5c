/* The files of service/daemon/web/, which files.am builds in. Each ends in a NUL. */
#pragma once

extern const unsigned char tl_asset_index_html[], tl_asset_console_css[], tl_asset_format_js[],
    tl_asset_widgets_js[], tl_asset_chart_js[], tl_asset_overview_js[], tl_asset_panels_js[],
    tl_asset_job_js[], tl_asset_app_js[], tl_asset_openapi_json[];

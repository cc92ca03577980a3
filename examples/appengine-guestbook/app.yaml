runtime: python312
app_engine_apis: true

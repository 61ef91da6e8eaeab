[
  (struct_specifier name: (_) @name body: (_))
  (union_specifier name: (_) @name body: (_))
  (enum_specifier name: (_) @name body: (_))
  (type_definition declarator: (_) @name)
] @type
(function_definition declarator: (_) @name) @function
[(preproc_def name: (_) @name) (preproc_function_def name: (_) @name)] @macro
(enumerator name: (_) @name) @constant
(field_declaration declarator: (_) @name) @field
(declaration declarator: (_) @name) @variable
(compound_statement) @closure

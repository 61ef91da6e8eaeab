; What JavaScript and TypeScript share.
[(class_declaration name: (_) @name) (class name: (_) @name)] @class
[
  (function_declaration name: (_) @name)
  (generator_function_declaration name: (_) @name)
  (method_definition name: (_) @name)
  (variable_declarator name: (identifier) @name value: [(arrow_function) (function_expression) (generator_function)])
  (pair key: (property_identifier) @name value: [(arrow_function) (function_expression) (generator_function)])
  (assignment_expression
    left: [(identifier) @name (member_expression object: (_) @owner property: (_) @name)]
    right: [(arrow_function) (function_expression) (generator_function) (class)])
  (function_expression name: (_) @name)
] @function
(variable_declarator name: (identifier) @name) @variable
(assignment_expression
  left: (member_expression object: (_) @_object property: (_) @name)
  (#any-of? @_object "exports" "module.exports")) @variable
(call_expression
  function: (identifier) @_runner
  arguments: (arguments . (string . (string_fragment) @name))
  (#any-of? @_runner "describe" "suite" "it" "test")) @test
[(arrow_function) (function_expression) (generator_function)] @closure

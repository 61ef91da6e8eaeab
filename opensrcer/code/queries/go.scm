[(type_spec name: (_) @name) (type_alias name: (_) @name)] @type
(function_declaration name: (_) @name) @function
(method_declaration receiver: (parameter_list (parameter_declaration type: (_) @owner)) name: (_) @name) @function
(method_elem name: (_) @name) @declaration
(const_spec (identifier) @name) @constant
(var_spec (identifier) @name) @variable
(field_declaration (field_identifier) @name) @field
(func_literal) @closure

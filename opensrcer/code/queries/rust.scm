[
  (struct_item name: (_) @name)
  (enum_item name: (_) @name)
  (union_item name: (_) @name)
  (trait_item name: (_) @name)
  (type_item name: (_) @name)
  (associated_type name: (_) @name)
] @type
(impl_item type: (_) @name) @impl
(mod_item name: (_) @name) @module
[(function_item name: (_) @name) (function_signature_item name: (_) @name)] @function
(macro_definition name: (_) @name) @macro
[(const_item name: (_) @name) (static_item name: (_) @name)] @constant
[(field_declaration name: (_) @name) (enum_variant name: (_) @name)] @field

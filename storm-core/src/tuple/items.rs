//! The items that this folder's impls of `Tuple` have in common.

/// Shows the whole tuple as one field, `value`. `Field::$field` says whether it is a key.
macro_rules! one_field {
    ($type:ty, $field:ident) => {
        const FIELDS: &'static [$crate::FieldSpec] =
            &[$crate::FieldSpec { name: "value", type_name: stringify!($type), redacted: false }];

        fn field_at(&self, position: usize) -> Option<$crate::Field<'_>> {
            Self::FIELDS.get(position).map(|spec| Self::tuple_as_field(self, spec))
        }

        fn tuple_as_field<'a>(
            tuple: &'a Self,
            spec: &'static $crate::FieldSpec,
        ) -> $crate::Field<'a> {
            $crate::Field::$field(spec, tuple)
        }
    };
}

/// Writes the tuple's form from the bodies of its four functions.
macro_rules! own_form {
    (
        encode |$value:pat_param, $out:pat_param| $encode:expr;
        decode |$input:pat_param| $decode:expr;
        heap_bytes |$owner:pat_param, $levels:pat_param| $heap_bytes:expr;
        describe |$definitions:pat_param| $describe:expr;
    ) => {
        #[inline]
        fn heap_bytes(&self) -> usize {
            Self::heap_bytes_within(self, $crate::codec::MAX_DEPTH)
        }

        #[inline]
        fn encode_tuple($value: &Self, $out: &mut Encoder<'_>) -> Result<(), Error> {
            $encode
        }

        #[inline]
        fn decode_tuple($input: &mut Decoder<'_>) -> Result<Self, Error> {
            $decode
        }

        #[inline]
        fn heap_bytes_within($owner: &Self, $levels: u32) -> usize {
            $heap_bytes
        }

        fn describe_tuple($definitions: &mut Definitions) -> Type {
            $describe
        }
    };
}

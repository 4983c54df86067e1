//! Declares natives from plain functions.

/// Defines a file's `NATIVES` from a list of functions.
///
/// - A function's name is its SQL name, and overloads repeat it. `#[alias(a, b)]` after the doc comment gives more.
/// - The first parameter may be `call: &mut Call`. The others are [`Argument`](crate::Argument)s.
/// - The result is an [`Answer`](crate::Answer): `Option` says that it can be NULL, and `Result` that it can fail.
///
/// The functions cannot see each other, so what they share lies outside the list.
macro_rules! natives {
    ($(
        $(#[doc = $doc:literal])+
        $(#[alias($($alias:ident),+)])?
        fn $name:ident $(<$life:lifetime>)? ($($params:tt)*) -> $result:ty $body:block
    )*) => {
        pub(crate) static NATIVES: &[$crate::Native] = &[$({
            #[inline]
            fn $name $(<$life>)? ($($params)*) -> $result $body
            native!($name [$($life)?] [$($($alias)+)?] [$($doc)+] $result; $($params)*)
        }),*];
    };
}

/// The `Native` for one function of a `natives!` list.
macro_rules! native {
    ($name:ident $life:tt $aliases:tt $doc:tt $result:ty; $call:ident: &mut Call $(, $arg:ident: $ty:ty)* $(,)?) => {
        native!(@ $name $life $aliases $doc $result; [$call] $($arg: $ty),*)
    };
    ($name:ident $life:tt $aliases:tt $doc:tt $result:ty; $($arg:ident: $ty:ty),* $(,)?) => {
        native!(@ $name $life $aliases $doc $result; [] $($arg: $ty),*)
    };
    (@ $name:ident [$($life:lifetime)?] [$($alias:ident)*] [$($doc:literal)+] $result:ty;
     [$($call:ident)?] $($arg:ident: $ty:ty),*) => {{
        unsafe extern "C-unwind" fn code(
            scratch: *mut std::ffi::c_void,
            _site: u32,
            _args: *const planrun_abi::Cell,
            _count: u32,
            result: *mut planrun_abi::Cell,
        ) -> planrun_abi::Outcome {
            // SAFETY: the caller passes its worker's `Scratch`, which nothing else uses during the call.
            let scratch = unsafe { &mut *scratch.cast::<$crate::Scratch>() };
            let mut _next = 0;
            $(
                // SAFETY: the caller passes `_count` cells that hold live values of the declared types.
                let $arg = unsafe { $crate::Argument::read(_args.add(_next), _count as usize - _next) };
                _next += 1;
            )*
            let answer = {
                $(let $call = &mut $crate::Call::new(scratch, _site);)?
                $name($($call,)? $($arg),*)
            };
            let (outcome, cell) = $crate::Answer::deliver(answer, scratch);
            // SAFETY: the caller passes room for a cell, and no argument is borrowed any longer.
            unsafe { result.write(cell) };
            outcome
        }

        #[allow(clippy::extra_unused_lifetimes, reason = "the types in its body name the lifetime")]
        const fn declaration<$($life)?>() -> $crate::Native {
            $crate::Native {
                name: stringify!($name),
                aliases: &[$(stringify!($alias)),*],
                param_names: &[$(stringify!($arg)),*],
                params: const { &[$(<$ty as $crate::Argument>::TYPE),*] },
                variadic: false $(|| <$ty as $crate::Argument>::REPEATS)*,
                result: <$result as $crate::Answer>::TYPE,
                can_be_null: <$result as $crate::Answer>::CAN_BE_NULL,
                can_fail: <$result as $crate::Answer>::CAN_FAIL,
                doc: concat!($($doc),+).trim_ascii(),
                code,
            }
        }
        declaration()
    }};
}
